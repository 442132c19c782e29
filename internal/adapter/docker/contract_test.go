package docker_test

import (
	"testing"

	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

func TestContract(t *testing.T) {
	sandboxtest.Contract(t, func(t *testing.T) sandboxtest.Subject { return sandboxtest.Docker(t).Subject(t) })
}
