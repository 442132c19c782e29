package secret

import (
	"slices"
	"strings"
)

// This file knows the values that stand under a credential's name and are none.

var (
	quantity = lazily(`^\d+(?:ms|[smhdwy])?,?$`)
	// Under these names, a number is the credential itself.
	mayBeNumber = lazily(`(?i)pass|pwd|(?:pw|secret|token|key|salt)(?:_?\d+)?$`)
	filePath    = lazily(`^(?:~|\.\.?)/[\w./-]+$`, `^/[\w.-]+[/.][\w./-]+$`)
	// A label is a sentence, or a few words about a credential.
	label = lazily(`^\p{Lu}[\pL',]*(?: [\pL',]+)+ ?[.?:…]$`,
		`^\p{Lu}[\pL']*(?: [\pL']+)* (?i:password|token|secret|key)s?(?: \pL+)*!?$`)

	commentStart = lazily(`(?:^|\s)(?:[#;]|//\s)`)
	plainWord    = lazily(`^\(?\pL+[.,;)]?$`, `^https?://[^@]*$`)
	moreWords    = lazily(`^ +\pL`)

	// These kinds of Kubernetes object say where a secret is kept, or hold it encrypted.
	indirectKind = lazily(`(?m)^kind:[ \t]*["']?(\w+Secret|\w*Secret(?:Store|ProviderClass))["']?\s*$`)
)

// isSetting is true of a duration or a count, of a file's path, and of a label that a form shows.
func isSetting(name, value string) bool {
	return quantity().MatchString(value) && !mayBeNumber().MatchString(name) ||
		filePath().MatchString(value) && !looksRandom(value) ||
		label().MatchString(value)
}

// isProse tells a sentence in a comment from an assignment that is commented out, which still leaks its value.
func isProse(text string, name, value span) bool {
	line := lineSpan(text, span{name.start, value.end})
	if !commentStart().MatchString(text[line.start:name.start]) {
		return false
	}
	afterColon := strings.TrimSpace(text[name.end:value.start]) == ":"
	return plainWord().MatchString(text[value.start:value.end]) &&
		(afterColon || moreWords().MatchString(text[value.end:line.end]))
}

// manifest is one YAML document of an indirect kind.
type manifest struct {
	span
	sealed bool
}

// manifests are in order.
type manifests []manifest

func manifestsIn(text string) (found manifests) {
	start := 0
	for document := range strings.SplitAfterSeq(text, "\n---") {
		end := start + len(document)
		if kind := indirectKind().FindStringSubmatch(document); kind != nil {
			found = append(found, manifest{span{start, end}, kind[1] == "SealedSecret"})
		}
		start = end
	}
	return found
}

// refersElsewhere is true of a value that names a secret or is encrypted. A password in a template still counts.
func (m manifests) refersElsewhere(name string, value span) bool {
	i, _ := slices.BinarySearchFunc(m, value.start, func(each manifest, at int) int { return each.end - at })
	if i == len(m) || value.start < m[i].start {
		return false
	}
	return m[i].sealed || strings.HasPrefix(strings.ToLower(name), "secret")
}
