package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/assaybot/assay/internal/adapter/embedder"
	"github.com/assaybot/assay/internal/adapter/git"
	"github.com/assaybot/assay/internal/adapter/index"
	"github.com/assaybot/assay/internal/adapter/qdrant"
	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/ingest"
	"github.com/assaybot/assay/internal/core/retrieve"
	"github.com/assaybot/assay/internal/core/review"
)

// knowledgeFlags are the settings that the index's commands take as flags.
var knowledgeFlags = []string{"data_dir", "embedder", "embedding.", "qdrant."}

var repositoryName = regexp.MustCompile(`^[\w.-]+/[\w.-]+$`)

// knowledge is the index, with its writer and its reader.
type knowledge struct {
	store     corpus.Store
	ingester  *ingest.Ingester
	retriever *retrieve.Retriever
	embedder  corpus.Embedder
}

// newKnowledge neither loads a model nor connects. All go through wiring.knowledge, to share one model.
func (w *wiring) newKnowledge() (*knowledge, error) {
	model, err := w.newEmbedder()
	if err != nil {
		return nil, err
	}
	store, err := w.openIndex(model)
	if guarded, ok := model.(corpus.Guarded); ok && err == nil {
		split := corpus.Split{Store: store, KeywordsName: guarded.Keywords.Name()}
		split.Keywords, err = w.openIndex(guarded.Keywords)
		store = split
	}
	if err != nil {
		return nil, err
	}
	options := ingest.Options{MaxFileBytes: int64(w.config.Index.MaxFileKB) << 10}
	return &knowledge{store, ingest.New(store, model, options), retrieve.New(store, model), model}, nil
}

func (w *wiring) openIndex(model corpus.Embedder) (_ corpus.Store, err error) {
	var store interface {
		corpus.Store
		Close() error
	}
	if c := w.config.Qdrant; c.URL == "" {
		if err := w.claimDataDir(); err != nil {
			return nil, err
		}
		store, err = index.Open(context.Background(), w.indexDir(), model.Name())
	} else {
		store, err = qdrant.Open(qdrant.Config{
			URL: c.URL, APIKey: string(c.APIKey), CAFile: c.CAFile, Prefix: c.Prefix, Embedder: model.Name(),
		})
	}
	if err != nil {
		return nil, usage(err)
	}
	w.onClose(func() { _ = store.Close() })
	return store, nil
}

func (w *wiring) indexDir() string { return filepath.Join(w.config.DataDir, "index") }

func (w *wiring) newEmbedder() (corpus.Embedder, error) {
	c := w.config.Embedding
	if w.config.Embedder == "gemini" {
		c.APIKey = cmp.Or(c.APIKey, w.config.LLM.GeminiAPIKey)
	}
	chosen := embedder.Config{
		Provider: w.config.Embedder,
		Folder:   c.Dir,
		Progress: os.Stderr,
		BaseURL:  c.BaseURL,
		Model:    c.Model,
		APIKey:   string(c.APIKey),
		// A service's account may have no home.
		CacheDir: filepath.Join(w.config.DataDir, "models"),
	}
	if cache, err := os.UserCacheDir(); err == nil {
		chosen.CacheDir = filepath.Join(cache, "assay")
	}
	model, err := embedder.New(chosen)
	if err != nil {
		return nil, usage(err)
	}
	return w.guard(model)
}

// reviewContext lets `assay review` use the index, if someone has indexed the repository.
func (w *wiring) reviewContext(ctx context.Context, args []string) review.ContextSource {
	if _, err := os.Stat(w.indexDir()); w.config.Qdrant.URL == "" && errors.Is(err, fs.ErrNotExist) {
		return retrieve.Guidelines()
	}
	source, err := w.indexedContext(ctx, append(args, ".")[0])
	if err == nil {
		return source
	}
	if !errors.Is(err, corpus.ErrNotIndexed) {
		fmt.Fprintln(os.Stderr, "assay: reviewing without the index:", err)
	}
	return retrieve.Guidelines()
}

func (w *wiring) indexedContext(ctx context.Context, target string) (review.ContextSource, error) {
	var name string
	if match := pullName.FindStringSubmatch(target); match != nil {
		name = match[1] + "/" + match[2]
	} else {
		local, err := git.OpenLocal(ctx, target)
		if err != nil {
			return nil, err
		}
		defer local.Close()
		name = checkoutName(ctx, local)
	}
	k, err := w.knowledge()
	if err != nil {
		return nil, err
	}
	repository, err := w.lookupIndexed(ctx, k, name)
	return k.retriever.ReviewContext(repository.ID), err
}

var notInName = regexp.MustCompile(`[^\w.-]+`)

// checkoutName is the name that a checkout is indexed under when the user gives none.
func checkoutName(ctx context.Context, local *git.Local) string {
	if owner, name, ok := local.Origin(ctx); ok && repositoryName.MatchString(owner+"/"+name) {
		return owner + "/" + name
	}
	// The id keeps apart two folders of one name.
	return fmt.Sprintf(
		"local/%s-%04x", notInName.ReplaceAllString(filepath.Base(local.Root()), "-"),
		uint16(corpus.LocalID(local.Root())),
	)
}
