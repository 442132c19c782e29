package secret

import "strings"

// MaskError is an error's text, fit to be stored and shown: masked, and valid UTF-8.
func MaskError(err error) string {
	return Mask(strings.ToValidUTF8(err.Error(), "\uFFFD"))
}
