package verify

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/assaybot/assay/internal/core/fault"
)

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
			return fault.Permanent(fmt.Errorf("the service %s did not listen on port %d within %s; check tests.services in %s",
				image, port, choreTimeout, settingsFile))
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
	switch {
	case p.parse != nil:
		r.cases, r.output = p.parse(end.output)
		if r.known = !end.cut; end.cut {
			r.unread = "the output is too long"
		}
	case end.limit == "":
		err = s.readReports(ctx, r)
		if r.limit = s.limitOf(err); r.limit != "" {
			err = nil
		}
	}
	if r.known && len(r.cases) == 0 && r.status == p.emptyStatus {
		r.status = 0
	}
	r.partial = r.status != 0 && p.stopsEarly != nil && p.stopsEarly(r.output)
	return r.explained(p, commandCase), err
}

// findReports runs a command on every result file. Links are not followed.
func (p *project) findReports(command string) string {
	find := "find " + reportsDir + " -type f"
	if p.reports != "" {
		find = "find " + reportsDir + " . -name node_modules -prune -o -type f \\( -path '/*' -o -path " + quote(p.reports) + " \\)"
	}
	return find + " -exec " + command + " {} + 2>/dev/null || true"
}

func (s *suite) readReports(ctx context.Context, r *run) error {
	// No report holds a NUL, so one ends each.
	concatenate := s.project.findReports(`sh -c 'for file; do cat "$file"; printf "\0"; done' sh`)
	script := fmt.Sprintf("%s\n{ %s; } | head -c %d", s.project.enter(), concatenate, maxReportBytes+1)
	reports := &tail{keep: maxReportBytes}
	if _, err := s.chore(ctx, script, reports); err != nil {
		return err
	}
	if reports.cut() {
		r.unread = fmt.Sprintf("they are larger than %d MB", maxReportBytes>>20)
		return nil
	}
	for content := range strings.SplitSeq(reports.String(), "\x00") {
		if strings.TrimSpace(content) == "" {
			continue
		}
		cases, err := parseReport(content)
		if r.cases = append(r.cases, cases...); err != nil || len(r.cases) > maxCases {
			r.cases, r.known, r.unread = nil, false, "they are malformed or list too many tests"
			return nil // The exit status stands without them.
		}
		r.known = true
	}
	return nil
}
