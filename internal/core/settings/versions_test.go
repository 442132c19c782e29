package settings

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func saved(content string, lastGood ...string) version {
	v := version{label: "the file", now: Layer{Name: "assay.yml", Content: []byte(content)}}
	_, v.problems = Resolve(Defaults(), v.now)
	for _, good := range lastGood {
		v.lastGood = &Layer{Name: "assay.yml", Content: []byte(good)}
	}
	return v
}

func TestWhenBrokenSettingsHoldTheModel(t *testing.T) {
	const good = "review: {max_comments: 3}"
	refused := errors.New("403")
	for name, c := range map[string]struct {
		own  version
		held bool
	}{
		"no mistakes":                  {saved(good), false},
		"a first file with a typo":     {saved("review: {enabled: false, max_coments: 3}"), true},
		"a typo in a harmless key":     {saved("review: {max_coments: 3}", good), false},
		"a bad value in a test's key":  {saved("tests: {services: [{image: db, port: x}]}", good), false},
		"a typo in a guard":            {saved("review: {exlude: [a]}", good), true},
		"a typo in never_send":         {saved("privacy: {never_sent: [a]}", good), true},
		"a typo in a section":          {saved("privcy: {never_send: [a]}", good), true},
		"a key like no other":          {saved("review: {ignore_these: [a]}", good), true},
		"a guard in the wrong section": {saved("tests: {privacy: {never_send: [a]}}", good), true},
		"a guard indented too far":     {saved("review: {instructions: [{path: a, text: b, exclude: c}]}", good), true},
		"a guard's bad value":          {saved("review: {enabled: nope}", good), true},
		"a guard's bad pattern":        {saved("privacy: {never_send: ['a[']}", good), true},
		"a repeated section":           {saved("review: {}\nreview: {enabled: false}", good), true},
		"no YAML":                      {saved("review: [", good), true},
		"too large":                    {saved(strings.Repeat("\n", MaxFileBytes+1), good), true},
		"refused, and never seen":      {version{unreadable: refused}, true},
		"refused, with a good copy":    {version{unreadable: refused, lastGood: &Layer{}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			for layer, resolved := range map[string]Resolved{
				"own":            combine(Defaults(), version{}, Layer{}, c.own, nil, Layer{}),
				"organisation":   combine(Defaults(), c.own, Layer{}, version{}, nil, Layer{}),
				"default branch": combine(Defaults(), version{}, Layer{}, version{}, &c.own, Layer{}),
			} {
				assert.Equal(t, c.held, resolved.HeldBecause != "", layer)
			}
		})
	}
}

func TestABrokenFilesGuardsStillApply(t *testing.T) {
	own := saved(
		"review: {enabled: false, max_coments: 1, language: Welsh}\nprivacy: {never_send: [new/]}\n"+
			"answers: {web_search: never}",
		"review: {max_comments: 3, exclude: [docs/]}\nprivacy: {never_send: [old/]}",
	)
	resolved := combine(Defaults(), version{}, Layer{}, own, nil, Layer{})
	assert.Empty(t, resolved.HeldBecause)
	assert.False(t, resolved.Review.Enabled)
	assert.Equal(t, "never", resolved.Answers.WebSearch)
	assert.Equal(t, []string{"old/", "new/"}, resolved.Privacy.NeverSend)
	assert.Equal(t, []string{"docs/"}, resolved.Review.Exclude)
	assert.Equal(t, 3, resolved.Review.MaxComments)
	assert.Empty(t, resolved.Review.Language)
}

func TestNoLayerLiftsWhatIsNeverSent(t *testing.T) {
	locked := Layer{Content: []byte("privacy: {never_send: locked/}")}
	defaultBranch := saved("privacy: {never_send: [main/]}\nreview: {language: Welsh}")
	resolved := combine(
		Defaults(), saved("privacy: {never_send: [customers/]}"), Layer{}, saved("privacy: {never_send: []}"),
		&defaultBranch, locked,
	)
	assert.Equal(t, []string{"customers/", "main/", "locked/"}, resolved.Privacy.NeverSend)
	assert.Empty(t, resolved.Review.Language)
}

func TestOnlyTheOperatorReadsTheOrganisationsMistakes(t *testing.T) {
	token := "ghp_" + strings.Repeat("aB3dE6gH9", 4)
	file := saved(
		"review: {min_severity: 'the mark, and fifty more letters to cut it short " + token + "', " + token + ": 1}",
	)
	own := combine(Defaults(), version{}, Layer{}, file, nil, Layer{})
	assert.Contains(t, strings.Join(own.Problems, " "), "the mark")
	assert.NotContains(t, strings.Join(own.Problems, " "), "ghp_")

	file.private = true
	shared := combine(Defaults(), file, Layer{}, version{}, nil, Layer{})
	assert.NotContains(t, shared.HeldBecause+strings.Join(shared.Problems, " "), "the mark")
	assert.Contains(t, strings.Join(shared.Details, " "), "the mark")
}
