package embedder

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"

	ort "github.com/yalue/onnxruntime_go"
	"golang.org/x/sync/errgroup"

	"github.com/assaybot/assay/internal/core/corpus"
)

// batchTokens keeps a batch's activations in the processor's cache. It also bounds both memory
// and the time that a cancelled call takes to return.
const batchTokens = 512

// local runs all-MiniLM-L6-v2 in this process. It loads, and if need be downloads, on first use.
type local struct {
	name   string
	assets assets
	// cores admits one batch of passages for each core, however many callers there are.
	cores chan struct{}

	// loading is a lock that a waiting caller can give up on.
	loading   chan struct{}
	session   *ort.DynamicAdvancedSession
	tokeniser *wordPiece
}

func newLocal(config Config) (*local, error) {
	assets := assets{folder: config.Folder, cache: config.CacheDir, progress: config.Progress, sources: published()}
	name, err := assets.modelName()
	if err != nil {
		return nil, err
	}
	return &local{
		name: name, assets: assets,
		cores: make(chan struct{}, runtime.GOMAXPROCS(0)), loading: make(chan struct{}, 1),
	}, nil
}

func (l *local) Name() string { return l.name }

func (l *local) Embed(ctx context.Context, purpose corpus.Purpose, texts []string) ([][]float32, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	if err := l.load(ctx); err != nil {
		return nil, fmt.Errorf("local embedder: %w", err)
	}
	vectors := make([][]float32, len(texts))
	tokens := make([][]int64, len(texts))
	for i, text := range texts {
		tokens[i] = l.tokeniser.encode(text)
	}
	cores := l.cores
	if purpose == corpus.ForQuery {
		// Give a search its own slots, so that it does not queue behind
		// indexing.
		cores = make(chan struct{}, cap(l.cores))
	}
	group, running := errgroup.WithContext(ctx)
	for _, batch := range batchByLength(tokens) {
		select {
		case cores <- struct{}{}:
			group.Go(func() error {
				defer func() { <-cores }()
				return l.run(batch, tokens, vectors)
			})
		case <-running.Done():
		}
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("local embedder: %w", err)
	}
	return vectors, ctx.Err()
}

// batchByLength groups the indexes of texts of similar length, longest first, so that little is padded.
func batchByLength(tokens [][]int64) [][]int {
	order := make([]int, len(tokens))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return len(tokens[b]) - len(tokens[a]) })
	var batches [][]int
	for len(order) > 0 {
		size := min(len(order), batchTokens/len(tokens[order[0]]))
		batches = append(batches, order[:size])
		order = order[size:]
	}
	return batches
}

// run embeds the texts whose indexes are in batch, and stores their vectors.
func (l *local) run(batch []int, tokens [][]int64, vectors [][]float32) error {
	width := len(tokens[batch[0]])
	ids := make([]int64, len(batch)*width)
	mask := make([]int64, len(ids))
	segments := make([]int64, len(ids))
	for row, text := range batch {
		for column, id := range tokens[text] {
			ids[row*width+column], mask[row*width+column] = id, 1
		}
	}
	var inputs []ort.Value
	for _, data := range [][]int64{ids, mask, segments} {
		tensor, err := ort.NewTensor(ort.NewShape(int64(len(batch)), int64(width)), data)
		if err != nil {
			return err
		}
		defer tensor.Destroy() //nolint:errcheck // freeing cannot fail
		inputs = append(inputs, tensor)
	}
	outputs := []ort.Value{nil}
	if err := l.session.Run(inputs, outputs); err != nil {
		return err
	}
	defer outputs[0].Destroy() //nolint:errcheck // freeing cannot fail
	states, ok := outputs[0].(*ort.Tensor[float32])
	if !ok || len(states.GetShape()) != 3 {
		return fmt.Errorf(
			"the model's output has shape %v, not one vector of floats for each token", outputs[0].GetShape(),
		)
	}
	size := int(states.GetShape()[2])
	for row, text := range batch {
		sum := make([]float32, size)
		for state := range slices.Chunk(states.GetData()[row*width*size:][:len(tokens[text])*size], size) {
			for i, value := range state {
				sum[i] += value
			}
		}
		vectors[text] = corpus.Normalise(sum)
	}
	return nil
}

// load loads the model, downloading it if needed. After a failure the next call
// tries again, so a server recovers from a failed download.
func (l *local) load(ctx context.Context) error {
	select {
	case l.loading <- struct{}{}:
		defer func() { <-l.loading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.session != nil {
		return nil
	}
	files, err := l.assets.ensure(ctx)
	if err != nil {
		return err
	}
	vocabulary, err := os.ReadFile(files.vocabulary)
	if err != nil {
		return err
	}
	l.tokeniser, err = newWordPiece(string(vocabulary))
	if err != nil {
		return fmt.Errorf("%s: %w", files.vocabulary, err)
	}
	if err := startRuntime(files.library); err != nil {
		return fmt.Errorf("load %s: %w", files.library, err)
	}
	l.session, err = newSession(files.model)
	if err != nil {
		return fmt.Errorf("load %s: %w", files.model, err)
	}
	return nil
}

// newSession opens the model with one thread for each batch. Cores get more
// done with a batch each than by sharing one.
func newSession(model string) (*ort.DynamicAdvancedSession, error) {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	defer options.Destroy() //nolint:errcheck // freeing cannot fail
	if err := options.SetIntraOpNumThreads(1); err != nil {
		return nil, err
	}
	// Memory patterns are planned for each shape of input, which is wasted
	// here, where shapes seldom repeat.
	if err := options.SetMemPattern(false); err != nil {
		return nil, err
	}
	inputs := []string{"input_ids", "attention_mask", "token_type_ids"}
	return ort.NewDynamicAdvancedSession(model, inputs, []string{"last_hidden_state"}, options)
}

// runtimeLock guards ONNX Runtime's environment, of which a process has one.
var runtimeLock sync.Mutex

func startRuntime(library string) error {
	runtimeLock.Lock()
	defer runtimeLock.Unlock()
	if ort.IsInitialized() {
		return nil
	}
	ort.SetSharedLibraryPath(library)
	if err := ort.InitializeEnvironment(ort.WithLogLevelError()); err != nil {
		return err
	}
	return ort.DisableTelemetry()
}
