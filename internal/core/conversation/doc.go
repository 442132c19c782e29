// Package conversation describes a thread of any kind, says who wrote each post, and decides whether Assay replies.
package conversation
