// Command demo runs `assay up` against a local stand-in for GitHub, opens a
// sample pull request, and prints what Assay posted.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/config"
	"github.com/assaybot/assay/internal/testkit/githubtest"
)

// A first run pulls an image, and a local model can be slow.
const patience = 20 * time.Minute

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: demo PATH-OF-ASSAY")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := config.LoadDotEnv(".env")
	if err == nil {
		var keyboard io.Reader
		if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) {
			keyboard = os.Stdin
		}
		err = run(ctx, os.Args[1], os.Environ(), os.Stdout, keyboard)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// run ends by offering the portal if someone is at the keyboard.
func run(
	interrupted context.Context, binary string, inherited []string, out io.Writer, keyboard io.Reader,
) (err error) {
	ctx, cancel := context.WithTimeout(interrupted, patience)
	defer cancel()
	dir, err := os.MkdirTemp("", "assay-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	github, err := githubtest.New(filepath.Join(dir, "github"), githubtest.Options{})
	if err != nil {
		return err
	}
	defer github.Close()
	pull := openSample(github)
	if err := github.Err(); err != nil {
		return err
	}

	fmt.Fprintln(out, "1. Starting `assay up` against a local stand-in for GitHub.")
	assay, err := launch(ctx, binary, dir, inherited, github)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, assay.Stop()) }()

	fmt.Fprintf(
		out, "2. Sending the signed webhook for %s#%d: a division with no zero check, a hard-coded key and a test.\n",
		pull.Repo.FullName(), pull.Number,
	)
	status, err := github.Deliver(ctx, assay.URL+"/webhook", pull.Event("opened"))
	if err != nil {
		return fmt.Errorf("deliver the webhook: %w", err)
	}
	if status != http.StatusAccepted {
		return fmt.Errorf("the webhook got status %d", status)
	}
	fmt.Fprintln(out, "3. Waiting for the review and the tests. The first run may pull an image.")
	if err := github.Wait(ctx, func() bool { return finished(pull) }); err != nil {
		return fmt.Errorf("the run did not finish: %w\n%s", err, assay.Log())
	}
	printPosted(out, pull)
	printGaps(out, pull)
	if keyboard != nil {
		fmt.Fprintf(
			out,
			"\n4. The portal has this run, and can make an assistant from %s. Open this link, and press Enter "+
				"here when you are done:\n   %s\n",
			pull.Repo.FullName(),
			assay.SignInLink(),
		)
		awaitEnter(interrupted, keyboard)
	}
	return nil
}

func awaitEnter(ctx context.Context, keyboard io.Reader) {
	ctx, pressed := context.WithCancel(ctx)
	go func() {
		defer pressed()
		bufio.NewScanner(keyboard).Scan()
	}()
	<-ctx.Done()
}

// launch keeps the user's model and Docker, and nothing that could reach their GitHub, queue or index.
func launch(
	ctx context.Context, binary, dir string, inherited []string, github *githubtest.Server,
) (*stack.Process, error) {
	env := slices.DeleteFunc(slices.Clone(inherited), func(variable string) bool {
		has := func(prefix string) bool { return strings.HasPrefix(variable, prefix) }
		kept := slices.ContainsFunc([]string{"ASSAY_LLM_", "ASSAY_SANDBOX_", "ASSAY_REVIEW_", "ASSAY_EMBEDDER"}, has)
		return has("GITHUB_") || has("ASSAY_") && !kept
	})
	key := filepath.Join(dir, "app.pem")
	if err := os.WriteFile(key, githubtest.AppKey(), 0o600); err != nil {
		return nil, err
	}
	binary, err := filepath.Abs(binary)
	if err != nil {
		return nil, err
	}
	return stack.Launch(ctx, binary, dir, append(env,
		"ASSAY_LISTEN=127.0.0.1:0", "ASSAY_DATA_DIR="+filepath.Join(dir, "data"), "ASSAY_DRAIN_TIMEOUT=0s",
		"ASSAY_GITHUB_API_URL="+github.URL, "GITHUB_WEBHOOK_SECRET="+github.WebhookSecret,
		fmt.Sprint("ASSAY_GITHUB_APP_ID=", githubtest.AppID), "ASSAY_GITHUB_APP_KEY_FILE="+key,
	), "up")
}

func finished(pull *githubtest.Pull) bool {
	checks, comments := pull.Repo.Checks(pull.Head()), pull.Comments()
	return len(checks) > 0 && checks[0].Conclusion != "" && len(comments) > 0 &&
		!strings.Contains(
			comments[0].Body,
			"The tests are running",
		) && !strings.Contains(comments[0].Body, "The review is running")
}
