// Package verify runs a change's tests in a sandbox and says whether the change is to blame.
package verify
