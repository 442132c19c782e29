package answer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnUnusualPathIsCitedWhole(t *testing.T) {
	addresses := map[string]string{
		"app/[order]/page.tsx":          "app/%5Border%5D/page.tsx",
		"app/(group)/page.tsx":          "app/%28group%29/page.tsx",
		"app/(s3)/[...slug]/page.tsx":   "app/%28s3%29/%5B...slug%5D/page.tsx",
		"app/[[...x]]/page.tsx":         "app/%5B%5B...x%5D%5D/page.tsx",
		"app/@modal/(.)photo/page.tsx":  "app/%40modal/%28.%29photo/page.tsx",
		"app/my orders/page.tsx":        "app/my%20orders/page.tsx",
		"app/{name}/page.tsx":           "app/%7Bname%7D/page.tsx",
		"app/订单/page.tsx":               "app/%E8%AE%A2%E5%8D%95/page.tsx",
		"app/orders.$id.tsx":            "app/orders.%24id.tsx",
		"app/[id].tsx":                  "app/%5Bid%5D.tsx",
		"app/[id=number]/+page.svelte":  "app/%5Bid%3Dnumber%5D/%2Bpage.svelte",
		"packages/@scope/old page.tsx":  "packages/%40scope/old%20page.tsx",
		"packages/C# tools/a&b/page.ts": "packages/C%23%20tools/a%26b/page.ts",
	}
	const code = "export const a = 1\nexport const b = 2\n"
	files := map[string]string{"app/page.tsx": code}
	for path := range addresses {
		files[path] = code
	}
	s := newShop(t)
	s.commit = s.repo.Commit(files)
	read := func(path string) fields { return fields{"action": "read_file", "path": path} }

	for path, address := range addresses {
		for _, form := range []string{"See `%s:2`.", "See %s:2, please.", "It is set (%s:2)."} {
			text := fmt.Sprintf(form, path)
			result := s.answer(t, s.request(), read("app/page.tsx"), read(path), says(text))
			assert.Contains(t, result.Markdown, "[`"+path+":2`]("+shopURL+"/blob/"+s.commit+"/"+address+"#L2)", text)
			assert.Len(t, result.Sources, 1, text)
		}
		// A file that is real but was not read is named, and no other is cited for it.
		result := s.answer(t, s.request(), read("app/page.tsx"), says("See "+path+"."))
		assert.Empty(t, result.Sources, path)
		assert.Empty(t, result.Removed, path)
	}
	for _, text := range []string{
		`See app/\[order\]/page.tsx.`, "See [order]/page.tsx.", "See [the page](app/[order]/page.tsx).",
		"See [app/[order]/page.tsx](./app/[order]/page.tsx).",
	} {
		result := s.answer(t, s.request(), read("app/page.tsx"), read("app/[order]/page.tsx"), says(text))
		if assert.Len(t, result.Sources, 1, text) {
			assert.Equal(t, "app/[order]/page.tsx", result.Sources[0].Path, text)
		}
	}
	for name := range strings.FieldsSeq("app/[bogus]/page.tsx app/(bogus)/page.tsx app/$bogus/page.tsx") {
		result := s.answer(t, s.request(), read("app/page.tsx"), says(supported+" See `"+name+"`."))
		assert.NotContains(t, result.Markdown, "page.tsx", name)
	}
	result := s.answer(t, s.request(), read("app/page.tsx"), says("See app/{bogus}/page.tsx."))
	assert.Empty(t, result.Sources, "the end of a name is not another file's")
	result = s.answer(t, s.request(), read("app/page.tsx"), read("app/[order]/page.tsx"), says("See page.tsx."))
	assert.Empty(t, result.Sources, "the name fits two files")
	result = s.answer(t, s.request(), says(supported+" Call `fetch(url).json()` or `rows[0].json` (docs/timeout.md)."))
	assert.Empty(t, result.Removed)
}
