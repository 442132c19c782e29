package verify

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/gittest"
)

func TestNotesOnChangesToTheTests(t *testing.T) {
	const python = "def test_a():\n    assert one()\n\ndef test_b():\n    assert two()\n"
	for name, c := range map[string]struct {
		before, after contents
		want          string
	}{
		"deleted file": {layout("a_test.go=x"), contents{"a_test.go": gittest.Deleted}, "do not run: a_test.go."},
		"renamed away": {
			layout("test_a.py=" + python), contents{"test_a.py": gittest.Deleted, "old_a.py": python},
			"do not run: test_a.py.",
		},
		"deleted test": {
			layout("test_a.py=" + python), layout("test_a.py=def test_a():\n    assert one()\n"),
			"deletes or renames tests: test_b.",
		},
		"unmarked test": {
			layout("lib.rs=#[test]\nfn adds() {}\n"), layout("lib.rs=fn adds() {}\n"),
			"deletes or renames tests: adds.",
		},
		"skipped": {
			layout("test_a.py=" + python), layout("test_a.py=@pytest.mark.skip\n" + python),
			"skips tests in test_a.py.",
		},
		"focused": {
			layout("a.test.js=it('a', f)\n"), layout("a.test.js=it.only('a', f)\n"), "skips tests in a.test.js.",
		},
		"disabled": {
			layout("ATest.java=@Test\nvoid a() {}\n"), layout("ATest.java=@Disabled\n@Test\nvoid a() {}\n"),
			"skips tests in ATest.java.",
		},
		"new hooks": {layout("a"), layout("conftest.py=x"), "how the tests run: conftest.py."},
		"another script": {
			layout(`package.json="test": "jest"`), layout(`package.json="test": "true"`),
			"how the tests run: package.json.",
		},
		"settings": {layout("a"), layout(settingsFile + "=tests: {}"), "only once it is merged."},
		"moved test": {
			layout("test_a.py=" + python),
			layout("test_a.py=def test_a():\n    assert one()\n", "test_b.py=def test_b():\n    pass\n"), "",
		},
		"new dependency": {
			layout("package.json=\"test\": \"jest\"\n\"a\": \"1\""),
			layout("package.json=\"test\": \"jest\"\n\"a\": \"2\""), "",
		},
		"not a test": {layout("a.js=x\n"), layout("a.js=x\nquery.skip(10); fit(model)\n"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			change := gittest.Change(t, c.before, c.after)
			files, err := change.Repository.Diff(t.Context(), change.Base, change.Head)
			require.NoError(t, err)
			notes := testChangeNotes(files)
			if c.want == "" {
				assert.Empty(t, notes)
			} else if assert.Len(t, notes, 1) {
				assert.True(t, strings.HasSuffix(notes[0], c.want), notes[0])
			}
		})
	}
}
