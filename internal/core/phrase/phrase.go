// Package phrase has the bits of English that Assay's own messages share.
package phrase

import "fmt"

// Count gives "1 file" or "2 files".
func Count[N int | int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
