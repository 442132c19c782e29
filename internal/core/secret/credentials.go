package secret

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// FileRule names a credential that is known by its place in a file of secrets, however ordinary its value looks.
const FileRule = "file-of-secrets"

var fileRule = &rule{ID: FileRule, Description: "This file holds passwords or keys."}

// In each of these patterns, the last group that matched is the credential.
var (
	pgpassEntry   = lazily(`(?m)^[^#:\n][^:\n]*:[^:\n]*:[^:\n]*:[^:\n]*:([^\r\n]+)`)
	netrcEntry    = lazily(`(?:^|\s)(?:password|passwd)\s+(?:"([^"\n]+)"|(\S+))`)
	htpasswdEntry = lazily(`(?m)^[^#:\n][^:\n]*:(\S+)`)
	bareEntry     = lazily(`(?m)^([^\s#-]\S{7,})\r?$`)
	urlEntry      = lazily(`://[^\s:/?#"']*:([^\s/"']+)@`)
	assignment    = lazily(`(?m)([\w.-]+)["']?[ \t]*[=:][ \t]*` +
		`(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|((?:[^\s"'{\[/|>]|/[^\s/])\S*)|` +
		// What starts like a list or a block is a value if it is one word that ends its line unclosed.
		`([{\[|>][^\s"'=:]{3,}[^\s"'=:,\]}])[ \t]*(?:[ \t]#.*)?\r?$)`)
)

var (
	credentialName = lazily(`(?i)pass(?:w|phrase|code|$|[^a-z])|pwd|(?:^|_)pw$|secret|token(?:$|[^a-z])|` +
		`credential|salt$|key(?:s|[_-]?(?:data|base))?$|(?:^|[^a-z])auth$`)
	// These say something about a credential, and do not hold one.
	harmlessName = lazily(`(?i)(?:^|[_.-])(?:file|path|dir|name|id|arn|ur[il]|host|port|user(?:name)?|type|length|` +
		`ttl|expir(?:y|es|ation)(?:[_-](?:in|at))?|timeout|lifetime|age|interval|ms|seconds|minutes|hours|days|` +
		`size|limit|attempts|rounds|algorithm|issuer|audience|scopes?|policy|provider|region|namespace|ref|` +
		`enabled|required|version|header|endpoint)$|public|publishable|^existing[_-]secret$|` +
		`(?:^|[_.-])(?:partition|sort|hash|range|cache|primary|tag|kms|ssh)[_.-]?key$|^key$`)
	wordBreak = lazily(`([a-z\d])([A-Z])`)
	standIn   = lazily(`(?i)^(?:true|false|yes|no|on|off|null|none|nil|\d{1,3}|x+|\.+|todo|tbd|<.*>?|var\..*|`+
		`(?:change|replace)[_-]?(?:me|it|this).*|(?:your|insert|enter)[_ -].*|placeholder|example|dummy|ENC\[.*),?$`,
		// A variable is in capitals or in snake case. "$ecretPass" is a password.
		`^\$(?:[A-Z_][A-Z\d_]*|[a-z]+(?:_[a-z]+)+|password|secret|token)$`, `^\$[{(]`, `^\{\{`, `^\*+$`)
	// A default is masked in its file. It is not reported, nor hunted in code that uses the same word.
	defaultPassword = lazily(`(?i)^(?:postgres|mysql|redis|root|admin|guest|test|dev|local|secret|pass(?:word)?)$`)
)

// credentials finds what a file of secrets holds by its format.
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

// assignments goes by the name. A random value under any other name is masked, but is too doubtful to report.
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

// snakeCase parts the words of a name such as secretName.
func snakeCase(name string) string { return wordBreak().ReplaceAllString(name, "${1}_$2") }

func appendCredential(hits []hit, text string, value span) []hit {
	content := text[value.start:value.end]
	if content == "" || strings.Contains(content, Placeholder) || standIn().MatchString(content) {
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
