package app

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParsePullName(t *testing.T) {
	for _, text := range []string{"acme/shop#12", "https://github.com/acme/shop/pull/12/files?w=1"} {
		name, ok := ParsePullName(text)
		assert.True(t, ok, text)
		assert.Equal(t, PullName{Owner: "acme", Repo: "shop", Number: 12}, name)
	}
	for _, text := range []string{"acme/shop", "shop#12", "acme/shop#", "acme/shop#12345678901"} {
		_, ok := ParsePullName(text)
		assert.False(t, ok, text)
	}
}
