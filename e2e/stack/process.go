// Package stack runs the real assay binary against doubles of what lies outside it.
package stack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"
)

var listeningOn = regexp.MustCompile(`"msg":"listening","address":"([^"]+)"`)

// Process is a running `assay up` or `assay serve`.
type Process struct {
	// URL is empty for a process that does not listen.
	URL string

	command *exec.Cmd
	ready   chan struct{}
	exited  chan struct{}

	mutex sync.Mutex
	log   strings.Builder
	// isReady spares scanning a long log on every write.
	isReady bool
}

// Launch starts the binary in dir, with JSON logs, and returns once it says that it is ready.
func Launch(ctx context.Context, binary, dir string, env []string, args ...string) (*Process, error) {
	p := &Process{ready: make(chan struct{}), exited: make(chan struct{})}
	p.command = exec.CommandContext(context.WithoutCancel(ctx), binary, append(args, "--log-format", "json")...)
	p.command.Dir, p.command.Env = dir, env
	p.command.Stderr, p.command.WaitDelay = logWriter{p}, time.Second
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.command.Wait() // Stop reads the status.
		close(p.exited)
	}()
	select {
	case <-p.ready:
		if match := listeningOn.FindStringSubmatch(p.Log()); match != nil {
			p.URL = "http://" + match[1]
		}
		return p, nil
	case <-p.exited:
		return nil, fmt.Errorf("assay %s: %s\n%s", strings.Join(args, " "), p.command.ProcessState, p.Log())
	case <-ctx.Done():
		p.Kill()
		return nil, fmt.Errorf("assay %s did not start: %w\n%s", strings.Join(args, " "), ctx.Err(), p.Log())
	}
}

type logWriter struct{ *Process }

var _ io.Writer = logWriter{}

func (w logWriter) Write(data []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.log.Write(data)
	if !w.isReady && strings.Contains(w.log.String(), `"msg":"ready"`) {
		w.isReady = true
		close(w.ready)
	}
	return len(data), nil
}

// Log is all that the process has written to standard error.
func (p *Process) Log() string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.log.String()
}

var signInLink = regexp.MustCompile(`"link":"([^"]+)"`)

// SignInLink is the last link to the portal that the process has logged, if there is one.
func (p *Process) SignInLink() (link string) {
	for _, match := range signInLink.FindAllStringSubmatch(p.Log(), -1) {
		link = match[1]
	}
	return link
}

// Stop sends SIGTERM and waits. It is an error if the process does not end well, unless it was killed before.
func (p *Process) Stop() error {
	if err := p.command.Process.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	select {
	case <-p.exited:
	case <-time.After(time.Minute):
		p.Kill()
		return errors.New("the process ignored SIGTERM")
	}
	if state := p.command.ProcessState; state.Exited() && !state.Success() {
		return fmt.Errorf("the process ended with %s", state)
	}
	return nil
}

// PID is the process's id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Kill sends SIGKILL and waits.
func (p *Process) Kill() {
	_ = p.command.Process.Kill() // It may have ended already.
	<-p.exited
}
