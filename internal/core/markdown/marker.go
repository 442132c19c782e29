package markdown

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

const markerEnd = " -->"

var markerLookalike = regexp.MustCompile(`(?i)<!(--\s*assay)`)

// Marker returns a hidden HTML comment that carries a value. FindMarker sees it
// only on the first line of a body.
func Marker(kind, value string) string {
	return markerStart(kind) + encode(value) + markerEnd
}

// FindMarker returns the value of the marker of this kind, if that is the body's first line.
// Anyone can write a marker: check the comment's author too.
func FindMarker(body, kind string) (value string, ok bool) {
	line, _, _ := strings.Cut(body, "\n")
	line, started := strings.CutPrefix(strings.TrimRight(line, " \t\r"), markerStart(kind))
	line, ended := strings.CutSuffix(line, markerEnd)
	if !started || !ended || strings.ContainsAny(line, "<>") {
		return "", false
	}
	value, err := url.PathUnescape(line)
	return value, err == nil
}

func markerStart(kind string) string {
	return "<!-- assay:" + encode(kind) + " "
}

// encode percent-encodes whatever could end the comment or the line.
func encode(text string) string {
	var out strings.Builder
	for i := range len(text) {
		c := text[i]
		if alphanumeric(rune(c)) || strings.IndexByte("._:/=,+", c) >= 0 || c == '-' && (i == 0 || text[i-1] != '-') {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "%%%02X", c)
		}
	}
	return out.String()
}

// breakMarkers disables anything in text that looks like a marker.
func breakMarkers(text string) string {
	return markerLookalike.ReplaceAllString(text, "<!"+gap+"$1")
}
