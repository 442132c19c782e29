// Package verify runs a change's tests in a sandbox and says whether the change is to blame.
//
// It finds the projects of a revision and picks those that the change affects.
// For each it installs dependencies in an online sandbox, or takes them from the
// cache, and then builds and tests in an offline one. What fails is run again in a
// clean sandbox, and then on the merge base.
package verify

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/pkg/diff"
)

// Verifier gives verdicts. It is safe for concurrent use.
type Verifier struct {
	backend Backend
	options Options
	cache   cache
}

// New returns a Verifier that runs code through backend and nowhere else.
func New(backend Backend, options Options) *Verifier {
	options.Limits = options.Limits.withDefaults()
	return &Verifier{
		backend: backend, options: options,
		cache: cache{dir: options.CacheDir, limit: int64(cmp.Or(options.CacheMB, 10240)) << 20},
	}
}

// Verify always returns a verdict. An error beside it means that another try may
// help: the verdict's outcome is then "error", and its detail is the cause. The
// error is a fault.Outage when the backend cannot be reached. Whatever happens,
// the sandboxes are gone when it returns, or are left to the backend's reaper.
func (v *Verifier) Verify(ctx context.Context, request Request) (*pb.Verdict, error) {
	started := time.Now()
	j := v.newJob(request)
	verdict, err := j.verdict(ctx)
	if err != nil {
		verdict, err = j.couldNotRun(err)
	}
	if verdict.GetOutcome() == pb.Outcome_OUTCOME_ERROR {
		// Where no error is behind it, the detail is in Assay's own words.
		verdict.PublicCause = cmp.Or(verdict.GetPublicCause(), verdict.GetDetail())
	} else {
		verdict.PublicCause = ""
	}
	j.secrets.cleanVerdict(verdict)
	verdict.Duration = durationpb.New(time.Since(started))
	return verdict, err
}

func (v *Verifier) newJob(request Request) *job {
	if request.Fork {
		request.Credentials = nil
	}
	hidden := secretsOf(request.Credentials, v.options.InstallEnv)
	if request.Posted {
		hidden.hosts = hostsIn(request.Credentials, v.options.InstallEnv)
	}
	return &job{Verifier: v, Request: request, limits: v.options.Limits.lowered(request.Settings), secrets: hidden}
}

// job is one call of Verify, or one Bench.
type job struct {
	*Verifier
	Request
	limits  Limits
	secrets *secrets
	notes   []string
}

func (j *job) verdict(ctx context.Context) (*pb.Verdict, error) {
	head, err := readTree(ctx, j.Change.Repository, j.Change.Head)
	if err != nil {
		return nil, err
	}
	j.secrets.learn(head)
	var changes []diff.File
	if j.Change.Base != "" {
		if changes, err = j.Change.Repository.Diff(ctx, j.Change.Base, j.Change.Head); err != nil {
			return nil, fmt.Errorf("compare the change with its base: %w", err)
		}
	}
	j.notes = testChangeNotes(changes)
	projects, err := j.projects(head)
	if err != nil {
		return nil, err
	}
	chosen, others := affected(projects, changes)
	if head.err != nil {
		return nil, head.err
	}
	if len(chosen) > maxProjects {
		return nil, cannotRun(fmt.Errorf("%d projects would have to run, and the limit is %d; set tests.test in %s",
			len(chosen), maxProjects, settingsFile))
	}
	j.noteNotRun(others)

	reports, err := j.checkAll(ctx, chosen)
	if err != nil {
		return nil, err
	}
	reports, err = j.markLostTests(ctx, head, projects, reports)
	if err != nil {
		return nil, err
	}
	reports = j.withoutBrokenSamples(reports)
	unseen := filesNotRun(head, projects, reports)
	if err := j.markSilencedFiles(ctx, reports, unseen, changes); err != nil {
		return nil, err
	}
	verdict := j.summarise(reports)
	tellFilesNotRun(verdict, unseen)
	return verdict, head.err
}

func (j *job) checkAll(ctx context.Context, projects []*project) ([]report, error) {
	var reports []report
	for _, p := range projects {
		if alreadyRan(p, reports) {
			continue
		}
		r, err := j.check(ctx, p)
		if fault.IsPermanent(err) {
			r, err = errorReport(err), nil
		}
		if err != nil {
			return nil, err
		}
		r.project = p
		reports = append(reports, r)
	}
	return reports, nil
}

func (j *job) progress(step string, p *project) {
	if j.Progress != nil {
		j.Progress(j.secrets.cleanLine(step + ": " + p.name()))
	}
}

func (j *job) notef(format string, args ...any) {
	j.notes = append(j.notes, fmt.Sprintf(format, args...))
}
