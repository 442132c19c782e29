package server

import (
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/apptest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

var signedIn = []string{"GITHUB_TOKEN=token", "GITHUB_WEBHOOK_SECRET=secret"}

// build takes the roles as far as a server does before it starts their work.
func build(t *testing.T, a apptest.App, names ...string) (*process, work) {
	t.Helper()
	p := plan{App: a.App, roles: names, mayEmbed: true}
	require.NoError(t, p.checkSettings())
	installation, err := p.connect(t.Context())
	require.NoError(t, err)
	running, err := newProcess(p, installation, "127.0.0.1:8080")
	require.NoError(t, err)
	all, err := running.buildRoles(t.Context())
	require.NoError(t, err)
	return running, all
}

func TestRolesShareOneModelClient(t *testing.T) {
	broken := modeltest.NewServer(t, func(modeltest.Call) modeltest.Response {
		return modeltest.Response{Status: http.StatusNotFound}
	})
	working := modeltest.NewServer(t, func(modeltest.Call) modeltest.Response { return modeltest.JSON(struct{}{}) })
	a := apptest.New(t, slices.Concat(signedIn, []string{
		"ASSAY_LLM_BASE_URL=" + broken.URL, "ASSAY_LLM_MODEL=main",
		"ASSAY_LLM_FALLBACK_BASE_URL=" + working.URL, "ASSAY_LLM_FALLBACK_MODEL=second",
	})...)
	running, _ := build(t, a, RoleNames()...)

	// The reviewer, the responder and the portal each get their models this way.
	for range 3 {
		models, err := running.models()
		require.NoError(t, err)
		m, _ := models.For(&pb.Repository{Id: 1, Owner: "acme", Name: "shop"}, 1)
		_, err = m.Generate(t.Context(), model.Request{
			Task: "answer", Messages: []model.Message{{Text: "Hello"}}, Schema: &model.Schema{Type: model.Object},
		})
		require.NoError(t, err)
	}
	assert.Len(t, broken.Calls(), 1, "what one role learns of a failed model, the others know")
	assert.Len(t, working.Calls(), 3)
}

func TestIngressAloneHasNeitherRecordsNorGitHub(t *testing.T) {
	running, all := build(t, apptest.New(t, "GITHUB_WEBHOOK_SECRET=secret"), "ingress")
	assert.Nil(t, running.records)
	assert.Nil(t, running.github)
	assert.Contains(t, all.routes, "POST /webhook")
	assert.Empty(t, all.workers)
}

func TestADamagedIndexStopsOnlyTheRolesThatNeedIt(t *testing.T) {
	a := apptest.New(t, signedIn...)
	require.NoError(t, os.WriteFile(a.IndexDir(), []byte("not a folder"), 0o600))
	_, all := build(t, a, "indexer", "reviewer", "responder", "portal")
	assert.NotEmpty(t, all.workers, "the reviewer's")
	assert.Empty(t, all.routes)
	for _, message := range []string{"nothing will be indexed", "nothing will be answered", "there will be no portal"} {
		assert.Equal(t, 1, a.Logs.FilterMessage(message).Len(), message)
	}
}
