package fault

import "errors"

// unknownKind is told of every error that nobody has described.
const unknownKind = "something went wrong inside Assay"

type describedError struct {
	error
	kind string
}

func (e describedError) Unwrap() error { return e.error }

// Describe gives an error the words in which anyone may be told of it, such as "the model could not be reached".
// They must hold no address, no path on the host, and nothing that a provider said. A nil error stays nil,
// and one that is described already keeps its words, which were chosen closer to the cause.
func Describe(kind string, err error) error {
	if err == nil || errors.As(err, new(describedError)) {
		return err
	}
	return describedError{err, kind}
}

// Plain makes a permanent error whose whole text is fit for anyone.
func Plain(text string) error { return Permanent(Describe(text, errors.New(text))) }

// Public is the kind of a failure, as a clause in lower case. It is all that a comment
// or a stranger's page may show; the error's own text is for the operator.
func Public(err error) string {
	if described, ok := errors.AsType[describedError](err); ok {
		return described.kind
	}
	return unknownKind
}
