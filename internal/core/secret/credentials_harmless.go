package secret

import (
	"slices"
	"strings"
)

// This file recognises values that have a credential's name but are not
// credentials.

var (
	quantity = lazyPattern(`^\d+(?:ms|[smhdwy])?,?$`)
	// mayBeNumber matches the names under which a number can be the credential
	// itself.
	mayBeNumber = lazyPattern(`(?i)pass|pwd|(?:pw|secret|token|key|salt)(?:_?\d+)?$`)
	filePath    = lazyPattern(`^(?:~|\.\.?)/[\w./-]+$`, `^/[\w.-]+[/.][\w./-]+$`)
	// label matches text for people, such as "Enter your password".
	label = lazyPattern(`^\p{Lu}[\pL',]*(?: [\pL',]+)+ ?[.?:…]$`,
		`^\p{Lu}[\pL']*(?: [\pL']+)* (?i:password|token|secret|key)s?(?: \pL+)*!?$`)

	commentStart = lazyPattern(`(?:^|\s)(?:[#;]|//\s)`)
	plainWord    = lazyPattern(`^\(?\pL+[.,;)]?$`, `^https?://[^@]*$`)
	moreWords    = lazyPattern(`^ +\pL`)

	// indirectKind matches the Kubernetes objects that say where a secret is
	// kept, or hold it encrypted.
	indirectKind = lazyPattern(`(?m)^kind:[ \t]*["']?(\w+Secret|\w*Secret(?:Store|ProviderClass))["']?\s*$`)
)

// isSetting reports whether a value is a duration, a count, a file's path, or a
// label that a form shows.
func isSetting(name, value string) bool {
	return quantity().MatchString(value) && !mayBeNumber().MatchString(name) ||
		filePath().MatchString(value) && !looksRandom(value) ||
		label().MatchString(value)
}

// isProse reports whether what looks like an assignment is a sentence in a
// comment. An assignment that is merely commented out is not prose: it still
// leaks its value.
func isProse(text string, name, value span) bool {
	line := lineSpan(text, span{name.start, value.end})
	if !commentStart().MatchString(text[line.start:name.start]) {
		return false
	}
	afterColon := strings.TrimSpace(text[name.end:value.start]) == ":"
	return plainWord().MatchString(text[value.start:value.end]) &&
		(afterColon || moreWords().MatchString(text[value.end:line.end]))
}

// manifest is a YAML document that matches indirectKind.
type manifest struct {
	span
	sealed bool
}

// manifests are sorted by their position in the text.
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

// refersElsewhere reports whether a value in a manifest is the name of a
// secret, or is encrypted. A password in a manifest's template is neither.
func (m manifests) refersElsewhere(name string, value span) bool {
	i, _ := slices.BinarySearchFunc(m, value.start, func(each manifest, at int) int { return each.end - at })
	if i == len(m) || value.start < m[i].start {
		return false
	}
	return m[i].sealed || strings.HasPrefix(strings.ToLower(name), "secret")
}
