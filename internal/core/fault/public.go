package fault

import "errors"

// unknownKind is the public wording of an error that has none of its own.
const unknownKind = "something went wrong inside Assay"

type describedError struct {
	error
	kind string
}

func (e describedError) Unwrap() error { return e.error }

// Describe gives an error public wording, such as "the model could not be
// reached". The wording must hold no address, no path on the host, and nothing
// that a provider said. A nil error stays nil. An error that is described
// already keeps its wording, which was chosen closer to the cause.
func Describe(kind string, err error) error {
	if err == nil {
		return nil
	}
	if errors.As(err, new(describedError)) {
		return err
	}
	return describedError{err, kind}
}

// Plain returns a permanent error whose whole text is safe to post.
func Plain(text string) error { return Permanent(Describe(text, errors.New(text))) }

// Public returns an error's public wording, as a clause in lower case. Comments
// and public pages may show only this. The error's own text is for the
// operator.
func Public(err error) string {
	if described, ok := errors.AsType[describedError](err); ok {
		return described.kind
	}
	return unknownKind
}
