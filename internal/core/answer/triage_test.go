package answer_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/ingest"
)

func TestDuplicatesAreEarlierAndShareMoreThanTheForm(t *testing.T) {
	s := newShop(t)
	filled := func(text string) string {
		return "### Before filing\n" +
			"- [x] I searched existing issues, read the manual, tried the latest release and accept the code " +
			"of conduct\n" +
			"- [x] I can share logs, screenshots, configuration and operating system details with maintainers\n" +
			"### Describe the problem\n" + text
	}
	crash := func(number int) ingest.Issue {
		return ingest.Issue{Number: number, Title: "Refund crashes", Body: filled("Basket empty.")}
	}
	s.issues(t, 1, crash(11), ingest.Issue{Number: 12, Title: "Theme", Body: filled("Dark.")}, crash(13), crash(14))
	s.issues(t, 2, crash(2))
	tools := s.request().Tools
	tools.Number, tools.Repositories = 13, append(tools.Repositories, answer.Repository{ID: 2})
	candidates, err := answer.Candidates(t.Context(), tools, crash(13).Title, crash(13).Body)
	require.NoError(t, err)
	require.Equal(t, 12, candidates[1].Number)
	require.Greater(t, candidates[1].Similarity, answer.DefaultThreshold().Similarity)

	likely := answer.DefaultThreshold().Likely(candidates)
	require.Len(t, likely, 1)
	require.Equal(t, shopURL+"/issues/11", likely[0].URL)
	require.Equal(t, []string{"Refund", "crashes", "Basket", "empty"}, likely[0].Shared)
}

func TestSuspectsNeedAReason(t *testing.T) {
	tools := newShop(t).request().Tools
	const filler = " when my weekly report runs overnight against the staging database"
	for body, want := range map[string]int{
		"It raises in total.py" + filler: 1, "`total` raises" + filler: 1, "Some items vanish" + filler: 0,
	} {
		suspects, err := answer.Suspects(t.Context(), tools, "Crash", body)
		require.NoError(t, err)
		require.Len(t, suspects, want, body)
	}
	require.True(t, answer.LooksLikeBug("KeyError on start", "", nil))
	require.True(t, answer.LooksLikeBug("Absturz", "", []string{"type: bug"}))
	require.False(t, answer.LooksLikeBug("Add a dark theme", "- [x] This is not a bug", nil))
}
