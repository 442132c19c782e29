package secret

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// FileRule is the rule for a credential that is recognised by its place in a
// file of secrets, however ordinary its value looks.
const FileRule = "file-of-secrets"

var fileRule = &rule{ID: FileRule, Description: "This file holds passwords or keys."}

// In each of these patterns, the last group that matched is the credential.
var (
	pgpassEntry   = lazyPattern(`(?m)^[^#:\n][^:\n]*:[^:\n]*:[^:\n]*:[^:\n]*:([^\r\n]+)`)
	netrcEntry    = lazyPattern(`(?:^|\s)(?:password|passwd)\s+(?:"([^"\n]+)"|(\S+))`)
	htpasswdEntry = lazyPattern(`(?m)^[^#:\n][^:\n]*:(\S+)`)
	bareEntry     = lazyPattern(`(?m)^([^\s#-]\S{7,})\r?$`)
	urlEntry      = lazyPattern(`://[^\s:/?#"']*:([^\s/"']+)@`)
	assignment    = lazyPattern(`(?m)([\w.-]+)["']?[ \t]*[=:][ \t]*` +
		`(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|((?:[^\s"'{\[/|>]|/[^\s/])\S*)|` +
		// Text that starts like a list or a block is a value if it is a single
		// word with no closing bracket.
		`([{\[|>][^\s"'=:]{3,}[^\s"'=:,\]}])[ \t]*(?:[ \t]#.*)?\r?$)`)
)

var (
	credentialName = lazyPattern(`(?i)pass(?:w|phrase|code|$|[^a-z])|pwd|(?:^|_)pw$|secret|token(?:$|[^a-z])|` +
		`credential|salt$|key(?:s|[_-]?(?:data|base))?$|(?:^|[^a-z])auth$`)
	// harmlessName matches names that describe a credential but do not hold
	// one, such as token_url.
	harmlessName = lazyPattern(`(?i)(?:^|[_.-])(?:file|path|dir|name|id|arn|ur[il]|host|port|` +
		`user(?:name)?|type|length|` +
		`ttl|expir(?:y|es|ation)(?:[_-](?:in|at))?|timeout|lifetime|age|interval|ms|seconds|minutes|hours|days|` +
		`size|limit|attempts|rounds|algorithm|issuer|audience|scopes?|policy|provider|region|namespace|ref|` +
		`enabled|required|version|header|endpoint)$|public|publishable|^existing[_-]secret$|` +
		`(?:^|[_.-])(?:partition|sort|hash|range|cache|primary|tag|kms|ssh)[_.-]?key$|^key$`)
	wordBreak = lazyPattern(`([a-z\d])([A-Z])`)
	// placeholderValue matches what stands in for a credential, such as
	// "changeme" or a variable.
	placeholderValue = lazyPattern(
		`(?i)^(?:true|false|yes|no|on|off|null|none|nil|\d{1,3}|x+|\.+|todo|tbd|<.*>?|var\..*|`+
			`(?:change|replace)[_-]?(?:me|it|this).*|(?:your|insert|enter)[_ -].*|`+
			`placeholder|example|dummy|ENC\[.*),?$`,
		// A variable's name is in capitals or in snake case, so "$ecretPass" is
		// a password.
		`^\$(?:[A-Z_][A-Z\d_]*|[a-z]+(?:_[a-z]+)+|password|secret|token)$`, `^\$[{(]`, `^\{\{`, `^\*+$`,
	)
	// defaultPassword matches well-known passwords. They are masked in their
	// own file, but neither reported nor masked elsewhere.
	defaultPassword = lazyPattern(`(?i)^(?:postgres|mysql|redis|root|admin|guest|test|dev|local|secret|pass(?:word)?)$`)
)

// credentials finds the credentials in a file of secrets. The file's name gives
// its format.
func credentials(file, text string) []hit {
	switch name := strings.ToLower(path.Base(file)); {
	case strings.Contains(name, "pgpass"):
		return entries(pgpassEntry(), text)
	case strings.Contains(name, "netrc"), strings.Contains(name, "authinfo"):
		return entries(netrcEntry(), text)
	case strings.Contains(name, "passwd"):
		return entries(htpasswdEntry(), text)
	case strings.HasPrefix(name, ".vault"), strings.HasSuffix(name, ".key") && strings.Count(text, "\n") <= 1:
		return entries(bareEntry(), text)
	}
	return slices.Concat(entries(urlEntry(), text), assignments(text), blocks(text))
}

func entries(pattern *regexp.Regexp, text string) (hits []hit) {
	for _, groups := range pattern.FindAllStringSubmatchIndex(text, -1) {
		hits = appendCredential(hits, text, lastGroup(groups))
	}
	return hits
}

// assignments finds the values that are assigned to a credential's name. A
// random value under any other name is masked, but not reported.
func assignments(text string) (hits []hit) {
	manifests := manifestsIn(text)
	for _, groups := range assignment().FindAllStringSubmatchIndex(text, -1) {
		name, value := snakeCase(text[groups[2]:groups[3]]), lastGroup(groups)
		content := text[value.start:value.end]
		switch {
		case harmlessName().MatchString(name):
		case credentialName().MatchString(name) && !isSetting(name, content) &&
			!isProse(text, span{groups[2], groups[3]}, value) && !manifests.refersElsewhere(name, value):
			hits = appendCredential(hits, text, value)
		case looksRandom(content):
			hits = append(hits, hit{span: value, rule: fileRule, pieces: []span{value}, quiet: true})
		}
	}
	return hits
}

// snakeCase puts underscores between the words of a name such as secretName.
func snakeCase(name string) string { return wordBreak().ReplaceAllString(name, "${1}_$2") }

// appendCredential adds a hit for a value, unless it is empty or a placeholder.
func appendCredential(hits []hit, text string, value span) []hit {
	content := text[value.start:value.end]
	if content == "" || strings.Contains(content, Placeholder) || placeholderValue().MatchString(content) {
		return hits
	}
	isDefault := defaultPassword().MatchString(content)
	return append(hits, hit{span: value, rule: fileRule, pieces: []span{value}, quiet: isDefault, common: isDefault})
}

func lastGroup(groups []int) span {
	last := len(groups) - 2
	for groups[last] < 0 {
		last -= 2
	}
	return span{groups[last], groups[last+1]}
}
