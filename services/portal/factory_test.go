package portal

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAddressIsReadAsPeopleCopyIt(t *testing.T) {
	for _, typed := range []string{
		"acme/shop.js", " https://github.com/acme/shop.js/ ", "github.com/acme/shop.js",
		"http://www.github.com/acme/shop.js?tab=readme-ov-file#usage",
		"https://github.com/acme/shop.js.git", "git@github.com:acme/shop.js.git",
		"ssh://git@github.example.com:2222/acme/shop.js.git",
		"https://github.com/acme/shop.js/tree/main/docs", "https://github.com/acme/shop.js/pull/12/files",
		"acme/shop.js#12",
		"gh repo clone acme/shop.js", "git clone https://github.com/acme/shop.js.git here",
		"<https://github.com/acme/shop.js>",
		"https://api.github.com/repos/acme/shop.js", "git+https://user:pass@github.com/acme/shop.js.git",
		"http://127.0.0.1:8080/acme/shop.js",
	} {
		repo, ok := parseAddress(typed)
		assert.Equal(t, []any{true, "acme", "shop.js"}, []any{ok, repo.Owner, repo.Name}, typed)
	}
	for _, typed := range []string{
		"", "shop", "https://github.com/acme", "github.com/acme", "acme/..", "../etc/passwd",
	} {
		_, ok := parseAddress(typed)
		assert.False(t, ok, typed)
	}
}
