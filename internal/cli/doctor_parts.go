package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/core/verify"
)

func (w *wiring) checkQueue(ctx context.Context) finding {
	s, err := w.openState(ctx, false)
	if errors.Is(err, errNoState) {
		return doubtful(
			"Assay has never run with the data folder "+w.config.DataDir+".",
			"Start `assay up`, or set ASSAY_DATA_DIR or ASSAY_NATS_URL.",
		)
	} else if err != nil {
		return broken(err, "Check ASSAY_NATS_URL and its credentials, and that the server has JetStream on.")
	}
	backlogs, err := s.queue.Backlogs(ctx)
	letters, countErr := s.queue.CountDeadLetters(ctx)
	if err = errors.Join(err, countErr); err != nil {
		return broken(err, "Check that a majority of the NATS servers is up.")
	}
	var unserved []string
	queued := 0
	for _, backlog := range backlogs {
		if backlog.Paused {
			return doubtful("All work is paused.", "Run `assay rollout resume`.")
		}
		if queued += backlog.Waiting + backlog.Held; backlog.Waiting > 0 && backlog.Held+backlog.Fetchers == 0 {
			unserved = append(unserved, backlog.Topic)
		}
	}
	switch {
	case len(unserved) > 0:
		return broken(
			fmt.Errorf("work is waiting with no worker on %s", strings.Join(unserved, ", ")),
			"Start the roles that docs/architecture.md names for those topics.",
		)
	case letters > 0:
		return doubtful(
			fmt.Sprintf("Dead letters: %d.", letters),
			"Read them with `assay runs dead`, then `assay runs retry --all`.",
		)
	}
	return healthy(fmt.Sprintf("JetStream answers. Messages in hand: %d.", queued))
}

func (w *wiring) checkIndex(ctx context.Context) finding {
	k, err := w.knowledge()
	var indexed []corpus.Repository
	if err == nil {
		indexed, err = k.store.Repositories(ctx)
	}
	switch {
	case err != nil && w.config.Qdrant.URL != "":
		return broken(err, "ASSAY_QDRANT_URL must be the gRPC port, usually 6334; check ASSAY_QDRANT_API_KEY too.")
	case err != nil:
		return broken(
			err,
			"Check the embedder's settings. If the index is damaged, stop Assay and delete "+w.indexDir()+"; it is rebuilt.",
		)
	}
	return healthy(fmt.Sprintf("The index answers. Repositories: %d.", len(indexed)))
}

func (w *wiring) checkModel(ctx context.Context) finding {
	const fix = "Check ASSAY_LLM_BASE_URL, ASSAY_LLM_MODEL and the key; docs/models.md has examples."
	main, mainErr := w.mainModel(ctx)
	local, localErr := w.localModel(ctx)
	if err := errors.Join(mainErr, localErr); err != nil {
		return broken(err, fix)
	}
	var answered []string
	for _, m := range clientsOf(local.Model, clientsOf(main.Model, nil)) {
		reply, err := m.Generate(ctx, model.Request{
			Task: "doctor", Messages: []model.Message{{Text: `Answer with {"ready": true}.`}},
			Schema: &model.Schema{
				Type:       model.Object,
				Properties: []model.Property{{Name: "ready", Schema: &model.Schema{Type: model.Boolean}}},
			},
		})
		if err != nil {
			return broken(err, fix)
		}
		answered = append(answered, reply.Usage.GetModel())
	}
	if len(answered) == 0 {
		return doubtful(
			"No model is set, so only the rule-based checks review.",
			"Set GEMINI_API_KEY, or ASSAY_LLM_BASE_URL and ASSAY_LLM_MODEL.",
		)
	}
	return healthy("Valid JSON came from " + strings.Join(answered, " and ") + ".")
}

// clientsOf adds each model that stands behind one, so that none that works can hide one that does not.
func clientsOf(m model.Model, found []model.Model) []model.Model {
	switch m := m.(type) {
	case nil:
		return found
	case model.ByTask:
		found = clientsOf(m.Rest, found)
		for _, task := range slices.Sorted(maps.Keys(m.Tasks)) {
			found = clientsOf(m.Tasks[task], found)
		}
		return found
	case *model.Fallback:
		return clientsOf(m.Second, clientsOf(m.First, found))
	}
	if slices.Contains(found, m) {
		return found
	}
	return append(found, m)
}

func (w *wiring) checkEmbedder(ctx context.Context) finding {
	embedder, err := w.newEmbedder()
	if err == nil {
		_, err = embedder.Embed(ctx, corpus.ForQuery, []string{"ready"})
	}
	if err != nil {
		return broken(
			err,
			"With no way to download the local model, put it in ASSAY_EMBEDDING_DIR. ASSAY_EMBEDDER=none needs nothing.",
		)
	}
	return healthy("The embedder " + embedder.Name() + " works.")
}

// checkSandbox opens both kinds, because opening one is what confirms its network.
func (w *wiring) checkSandbox(ctx context.Context) finding {
	fix := "Start Docker, or set DOCKER_HOST, and let it pull the sandbox's images; docs/sandbox.md names them."
	if w.config.Sandbox.Backend == "kubernetes" {
		fix = "Set the namespace up as docs/sandbox-kubernetes.md says."
	}
	backend, err := w.sandboxBackend()
	for _, online := range []bool{false, true} {
		if err == nil {
			err = trySandbox(ctx, backend, verify.Spec{
				Image: cmp.Or(w.config.Sandbox.GuardImage, "busybox:stable"), Online: online, Lifetime: time.Minute,
				Resources: verify.Resources{MemoryMB: 64, CPUs: 0.5, Processes: 32, DiskMB: 16},
			})
		}
	}
	if err != nil {
		return broken(err, fix)
	}
	return healthy("A command ran in a sandbox with no network, and in one for installing.")
}

func trySandbox(ctx context.Context, backend verify.Backend, spec verify.Spec) error {
	sandbox, err := backend.Open(ctx, spec)
	if err != nil {
		return err
	}
	status, err := sandbox.Exec(
		ctx, verify.Command{Args: []string{"sh", "-c", "true"}, Stdout: io.Discard, Stderr: io.Discard},
	)
	if err == nil && status != 0 {
		err = fmt.Errorf("a command in the sandbox ended with status %d", status)
	}
	return errors.Join(err, sandbox.Close(context.WithoutCancel(ctx)))
}
