// Package sandbox holds the sandbox's slow tests: every ecosystem with its real
// tools and registries, real services, and the benchmark.
package sandbox
