package verify

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

// maxRuns is the most that one sandbox is asked for: a bench may have to run again without its probes.
const maxRuns = 2

// suite is one project of one revision in an offline sandbox, with its
// dependencies and services. Its tests can be run more than once.
type suite struct {
	*box
	project *project
	built   bool
}

// openSuite installs or restores a project's dependencies. The caller discards the suite.
func (j *job) openSuite(ctx context.Context, p *project) (*suite, error) {
	dependencies, err := j.dependencies(ctx, p)
	if err != nil {
		return nil, err
	}
	if dependencies != nil {
		defer dependencies.Close()
	}
	return j.openSuiteWith(ctx, p, dependencies)
}

// openSuiteWith opens a clean sandbox with dependencies that are installed already, or with none for nil.
func (j *job) openSuiteWith(ctx context.Context, p *project, dependencies *os.File) (*suite, error) {
	spec := Spec{Image: p.image}
	for _, service := range j.Settings.Services {
		spec.Services = append(spec.Services, Service{Image: service.Image, Env: service.Env})
	}
	b, err := j.openBox(ctx, spec, maxRuns*(j.limits.Timeout+2*choreTimeout))
	if err != nil {
		return nil, err
	}
	if err := j.furnish(ctx, b, p, dependencies); err != nil {
		b.discard(ctx)
		return nil, err
	}
	return &suite{box: b, project: p, built: p.build == ""}, nil
}

// runOnce runs at least the given tests in a sandbox of their own.
func (j *job) runOnce(ctx context.Context, p *project, only []testCase, step string) (*run, error) {
	s, err := j.openSuite(ctx, p)
	if err != nil {
		return nil, err
	}
	defer s.discard(ctx)
	j.progress(step, p)
	return s.run(ctx, only)
}

func (j *job) furnish(ctx context.Context, b *box, p *project, dependencies *os.File) error {
	if dependencies != nil {
		err := b.unpack(ctx, "the dependencies", WorkDir, func(_ context.Context, w io.Writer) error {
			_, err := io.Copy(w, io.NewSectionReader(dependencies, 0, 1<<62))
			return err
		})
		if err != nil {
			return err
		}
	}
	if p.carry != carryEverything {
		if err := j.unpackSource(ctx, b, p.tree); err != nil {
			return err
		}
	}
	for _, service := range j.Settings.Services {
		if err := b.awaitPort(ctx, service.Image, service.Port); err != nil {
			return err
		}
	}
	return nil
}

// awaitPort reads the kernel's table of sockets, so that the image needs no client.
func (b *box) awaitPort(ctx context.Context, image string, port int) error {
	listening := fmt.Sprintf(`grep -qs ':%04X 0*:0000 0A' /proc/net/tcp /proc/net/tcp6`, port)
	for deadline := time.Now().Add(choreTimeout); port != 0; {
		status, err := b.chore(ctx, "for i in 1 2 3 4 5; do "+listening+" && exit; sleep 0.2; done; exit 1", io.Discard)
		if err != nil || status == 0 {
			return err
		}
		if err := b.CheckServices(ctx); err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return cannotRun(
				fmt.Errorf("the service %s did not listen on port %d within %s; check tests.services in %s",
					image, port, choreTimeout, settingsFile),
			)
		}
	}
	return nil
}

// run builds, unless that is done, and runs at least the given tests; all of them for none.
func (s *suite) run(ctx context.Context, only []testCase) (*run, error) {
	p := s.project
	deadline := time.Now().Add(s.limits.Timeout)
	enter := lines(p.enter(), p.offlineEnv)
	if !s.built {
		end, err := s.step(ctx, lines(enter, p.build), time.Until(deadline))
		if err != nil || !end.ok() {
			return (&run{ending: end}).explained(p, buildCase), err
		}
		s.built = true
	}
	if p.test == nil {
		return &run{known: true}, nil
	}
	// Results that the repository holds, or that an earlier run left, are not this run's.
	end, err := s.step(ctx, lines(enter, p.findReports("rm -f"), p.test(only)), time.Until(deadline))
	if err != nil {
		return nil, err
	}
	r := &run{ending: end}
	reports := 0
	switch {
	case p.parse != nil:
		r.cases, r.output = p.parse(end.output)
		r.known = !end.cut
		if end.cut {
			r.doubt = doubtLongOutput
		}
	case end.limit == "":
		reports, err = s.readReports(ctx, r)
		if r.limit = s.limitOf(err); r.limit != "" {
			err = nil
		}
	}
	r.weigh(p, reports)
	return r.explained(p, commandCase), err
}

// findReports runs a command on every result file. Links are not followed.
func (p *project) findReports(command string) string {
	find := "find " + reportsDir + " -type f"
	if p.reports != "" {
		find = "find " + reportsDir + " . -name node_modules -prune -o -type f \\( -path '/*' -o -path " +
			quote(p.reports) + " \\)"
	}
	return find + " -exec " + command + " {} + 2>/dev/null || true"
}

// readReports adds the results in a run's reports to it, and counts those reports.
func (s *suite) readReports(ctx context.Context, r *run) (int, error) {
	// A NUL ends each report, so any within one is dropped.
	copyEach := fmt.Sprintf(`for file; do head -c %d "$file" | tr -d "\000"; printf "\0"; done`, maxReportBytes+1)
	concatenate := s.project.findReports("sh -c " + quote(copyEach) + " sh")
	script := fmt.Sprintf("%s\n{ %s; } | head -c %d", s.project.enter(), concatenate, maxReportBytes+1)
	output := &tail{keep: maxReportBytes}
	if _, err := s.chore(ctx, script, output); err != nil {
		return 0, err
	}
	reports, complete := strings.CutSuffix(output.String(), "\x00")
	if reports == "" && !complete {
		return 0, nil
	}
	if output.cut() || !complete {
		r.doubt = doubtUnreadable
		return 0, nil
	}
	read := 0
	for content := range strings.SplitSeq(reports, "\x00") {
		cases, err := parseReport(content)
		if err != nil {
			r.doubt = doubtUnreadable
			continue // The failures in the other reports still stand.
		}
		if len(r.cases)+len(cases) > maxCases {
			r.doubt = doubtUnreadable
			break
		}
		r.cases, r.known = append(r.cases, cases...), true
		read++
	}
	return read, nil
}
