package markdown

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAModelsTextHasNeitherBoldNorStatusMarks(t *testing.T) {
	for text, want := range map[string]string{
		"✅ **Tests passed.** 3 ran":                 "> · *Tests passed.* 3 ran",
		"&#9989; __Fixed__":                         "> · _Fixed_",
		":white_check_mark: done\n\n### Assay on x": "> · done\n>\n> Assay on x",
		"`print('✅')` in __init__":                  "> `print('✅')` in \\_\\_init\\_\\_",
		" ":                                         "",
	} {
		assert.Equal(t, want, Quote(text))
	}
	assert.Equal(t, "· *No findings* here", Unofficial("⚠️ **No findings**\nhere"))
}
