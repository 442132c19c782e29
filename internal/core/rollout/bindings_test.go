package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/pb"
)

func TestTheStrictestBindingChoosesTheModel(t *testing.T) {
	bindings, some := &Bindings{}, model.ByTask{}
	routes := model.Routes{
		Main:  model.Named{Model: some, Name: "main"},
		Local: model.Named{Model: some, Name: "local"},
		Reach: bindings.Of,
	}
	require.NoError(t, bindings.Bind(model.NoModel, "acme/Secret-keys", "9"))
	require.NoError(t, bindings.Bind(model.LocalModel, " ACME/secret-* ", "legal/*", "7", "9"))
	for _, c := range []struct {
		id                int64
		owner, name, want string
	}{
		{1, "acme", "shop", "main"},
		{1, "acme", "not-secret-plans", "main"},
		{1, "Acme", "SECRET-plans", "local"},
		{1, "legal", ".github", "local"},
		{7, "acme", "renamed", "local"},
		{7, "acme", "secret-keys", ""},
		{9, "legal", "renamed", ""},
	} {
		m, name := routes.For(&pb.Repository{Id: c.id, Owner: c.owner, Name: c.name}, 0)
		assert.Equal(t, c.want, name, c)
		assert.Equal(t, c.want == "", m == nil, c)
	}
	routes.Local = model.Named{}
	m, _ := routes.For(&pb.Repository{Id: 7}, 0)
	assert.Nil(t, m, "the main model never stands in for the local one")
}

func TestABindingThatCouldNeverMatchIsRefused(t *testing.T) {
	for _, entry := range []string{
		"shop", "*", "acme/", "acme/shop/", "acme/shop.git", "https://github.com/acme/shop", "acme/a acme/b", "acme/[a",
		"-3", "0", "1e+09",
	} {
		assert.ErrorContains(t, new(Bindings).Bind(model.NoModel, entry), entry)
	}
}
