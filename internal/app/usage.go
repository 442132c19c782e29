package app

import (
	"errors"
	"fmt"

	"github.com/assaybot/assay/internal/adapter/git"
)

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usage marks an error as a mistake in the arguments or the settings, which trying again cannot mend.
func Usage(cause error) error { return usageError{cause} }

// Usagef is Usage with fmt.Errorf.
func Usagef(format string, args ...any) error { return Usage(fmt.Errorf(format, args...)) }

// IsUsage reports whether an error is the user's own mistake.
func IsUsage(err error) bool {
	return errors.As(err, new(usageError)) || errors.Is(err, git.ErrUsage)
}
