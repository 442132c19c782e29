package verify_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/need"
)

func TestAVerdictSaysWhatTheChangeDidToEachProject(t *testing.T) {
	need.FullRun(t)
	rig := warmRig(t)
	const fails = "def test_it():\n    assert False\n"
	before := files{
		"api/requirements.txt": "", "api/test_api.py": "def test_it():\n    pass\n",
		"old/requirements.txt": "", "old/test_old.py": fails,
	}
	after := files{
		"api/test_api.py":      fails,
		"old/test_new.py":      fails,
		"new/requirements.txt": "",
		"new/test_it.py":       before["api/test_api.py"],
	}
	flags := map[string][3]bool{}
	for _, p := range rig.Expect(t, failed, before, after).GetProjects() {
		flags[p.GetName()[:3]] = [3]bool{p.GetBrokenByChange(), p.GetAdded(), p.GetSameOnBase()}
	}
	assert.Equal(t, map[string][3]bool{"api": {true, false, false}, "old": {}, "new": {false, true, false}}, flags)

	rig.Request.Projects = []string{"api (python)"}
	projects := rig.Expect(t, passed, before, readme).GetProjects()
	require.Len(t, projects, 1)
	assert.Equal(t, "api (python)", projects[0].GetName())
}
