package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/assaybot/assay/internal/core/fault"
)

const (
	// choreTimeout bounds the sandbox's own errands, which untrusted code may have found a way to stall.
	choreTimeout = 2 * time.Minute
	// transferTimeout bounds pulling an image, and moving sources or dependencies.
	transferTimeout = 10 * time.Minute
)

var (
	errTimeLimit   = errors.New("time limit")
	errOutputLimit = errors.New("output limit")
)

// box is a sandbox with the operations that both phases need.
type box struct {
	Sandbox
	limits Limits
}

// openBox opens a sandbox for work that takes up to the given time, beside its transfers.
func (j *job) openBox(ctx context.Context, spec Spec, work time.Duration) (*box, error) {
	spec.Resources = Resources{
		MemoryMB: j.limits.MemoryMB, CPUs: j.limits.CPUs, Processes: j.limits.Processes, DiskMB: j.limits.DiskMB,
	}
	spec.Lifetime = work + 3*transferTimeout
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	sandbox, err := j.backend.Open(ctx, spec)
	if err != nil {
		return nil, fault.Describe("the sandbox is not available", err)
	}
	return &box{Sandbox: describedSandbox{sandbox}, limits: j.limits}, nil
}

// discard works after cancellation too. What it cannot remove is left to the backend's reaper.
func (b *box) discard(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), choreTimeout)
	defer cancel()
	_ = b.Close(ctx)
}

// ending is how a step ended.
type ending struct {
	status int
	// output is the end of what the step printed; cut means that there was more.
	output string
	cut    bool
	// limit, if set, completes "the tests ..." with the limit that was hit. The sandbox is then of no more use.
	limit    string
	timedOut bool
}

func (e ending) ok() bool { return e.status == 0 && e.limit == "" }

// step runs untrusted code.
func (b *box) step(ctx context.Context, script string, timeout time.Duration) (ending, error) {
	limited, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer time.AfterFunc(timeout, func() { stop(errTimeLimit) }).Stop()
	output := &tail{keep: keptOutputBytes, limit: b.limits.OutputBytes, exceeded: func() { stop(errOutputLimit) }}
	status, err := b.Exec(
		limited,
		Command{Args: []string{"sh"}, Stdin: strings.NewReader(asStep(script)), Stdout: output, Stderr: output},
	)

	end := ending{status: status, output: output.String(), cut: output.cut()}
	switch cause := context.Cause(limited); {
	case ctx.Err() != nil:
		return end, ctx.Err()
	case errors.Is(cause, errOutputLimit):
		end.limit = fmt.Sprintf("printed more than the output limit of %d bytes", b.limits.OutputBytes)
		return end, nil
	case err != nil && errors.Is(cause, errTimeLimit):
		end.limit, end.timedOut = "ran past the time limit", true
		return end, nil
	case err == nil && status != 0:
		end.limit, err = b.exhausted(ctx)
	}
	if limit := b.limitOf(err); limit != "" {
		end.limit, err = limit, nil
	}
	return end, err
}

func (b *box) limitOf(err error) string {
	switch {
	case errors.Is(err, ErrOutOfMemory):
		return fmt.Sprintf("ran out of memory (the limit is %d MB, files included)", b.limits.MemoryMB)
	case errors.Is(err, ErrOutOfDisk):
		return fmt.Sprintf("ran out of disk space (the limit is %d MB)", b.limits.DiskMB)
	}
	return ""
}

// The kernel's own counters, of cgroups v2 and v1: exit status 137 alone proves nothing.
const readCounters = `kill -9 -1; cd /sys/fs/cgroup
for file in memory.events memory/memory.oom_control pids.events pids/pids.events; do
	while read -r line; do echo "${file##*/} $line"; done <$file
done
df -Pk ` + WorkDir + ` /tmp
echo complete`

var (
	killedForMemory = regexp.MustCompile(`(?m)^memory\.\w+ oom_kill [1-9]`)
	refusedProcess  = regexp.MustCompile(`(?m)^pids\.events max [1-9]`)
	diskFull        = regexp.MustCompile(`(?m)\s100%\s+/`)
)

// exhausted names the limit that explains a failed step, if one does.
func (b *box) exhausted(ctx context.Context) (string, error) {
	// When files fill the memory, the reading is killed too, and soon the whole sandbox.
	var text string
	for try := 0; try < 3 && !strings.HasSuffix(text, "complete\n"); try++ {
		counters := &tail{keep: 16 << 10}
		if _, err := b.chore(ctx, readCounters, counters); err != nil {
			return "", err
		}
		text = counters.String()
	}
	switch {
	case killedForMemory.MatchString(text):
		return b.limitOf(ErrOutOfMemory), nil
	case diskFull.MatchString(text):
		return b.limitOf(ErrOutOfDisk), nil
	case refusedProcess.MatchString(text):
		return fmt.Sprintf("reached the limit of %d processes and threads", b.limits.Processes), nil
	case !strings.HasSuffix(text, "complete\n"):
		return fmt.Sprintf(
			"ran out of memory or processes (the limits are %d MB and %d)", b.limits.MemoryMB, b.limits.Processes,
		), nil
	}
	return "", nil
}

// chore runs one of Assay's own short scripts.
func (b *box) chore(ctx context.Context, script string, output io.Writer) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, choreTimeout)
	defer cancel()
	return b.Exec(ctx, Command{Args: []string{"sh", "-c", script}, Stdout: output, Stderr: io.Discard})
}

// unpack extracts into a folder the tar stream that write produces. Nothing is
// ever extracted on the worker, so no name or link in a stream can reach it.
func (b *box) unpack(ctx context.Context, what, dir string, write func(context.Context, io.Writer) error) error {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(ctx, writer)
		written <- err
		_ = writer.Close()
	}()
	complaint := &tail{keep: 1 << 10}
	script := fmt.Sprintf("mkdir -p %s %s %s %s && tar -xf - -C %s", sourceDir, depsDir, homeDir, reportsDir, dir)
	status, err := b.Exec(
		ctx, Command{Args: []string{"sh", "-c", script}, Stdin: reader, Stdout: io.Discard, Stderr: complaint},
	)
	var writeErr error
	select {
	case writeErr = <-written:
	default: // tar stopped reading first, and its status says why.
		_ = reader.Close()
		<-written
	}
	if writeErr != nil {
		return fmt.Errorf("read %s: %w", what, writeErr)
	}
	if err == nil && status == 0 {
		return nil
	}
	var limit string
	if err == nil {
		limit, err = b.exhausted(ctx)
	}
	if limit += b.limitOf(err); limit != "" {
		return cannotRun(fmt.Errorf("unpacking %s %s", what, limit))
	}
	if err != nil {
		return err
	}
	return cannotRun(fmt.Errorf("%s could not be unpacked; the image needs sh and tar: %s", what, complaint))
}

func (j *job) unpackSource(ctx context.Context, b *box, t *tree) error {
	return b.unpack(ctx, "the source", sourceDir, func(ctx context.Context, w io.Writer) error {
		return j.Change.Repository.Archive(ctx, t.revision, w)
	})
}
