package reporter

import (
	"cmp"
	"errors"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/fault"
)

// preferRetry returns the first of the errors that leads to another try or, if there is none, a permanent one.
func preferRetry(errs ...error) error {
	var permanent error
	for _, err := range errs {
		if fault.IsPermanent(err) {
			permanent = cmp.Or(permanent, err)
		} else if err != nil {
			return err
		}
	}
	return permanent
}

func ignoreNotFound(err error) error {
	if errors.Is(err, github.ErrNotFound) {
		return nil
	}
	return err
}

// isGone reports whether GitHub has answered that it knows no such commit.
func isGone(err error) bool {
	return errors.Is(err, github.ErrNotFound) || errors.Is(err, github.ErrRejected)
}
