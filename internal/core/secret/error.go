package secret

import "strings"

// MaskError returns an error's text as valid UTF-8 with its secrets masked, so
// that it can be stored.
func MaskError(err error) string {
	return Mask(strings.ToValidUTF8(err.Error(), "\uFFFD"))
}
