package git

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/assaybot/assay/internal/core/fault"
)

// Remote is a repository on a server.
type Remote struct {
	// ID is the cache's key; it survives a rename.
	ID int64
	// URL is an HTTP(S) address with no credentials in it, or an absolute path.
	URL string
	// Token may be nil. It is called only when the server is needed.
	Token func(context.Context) (string, error)
	// Locate may be nil too. It gives the present URL, because a rename can pass the old one to another repository.
	Locate func(context.Context) (string, error)
}

const (
	// stallSeconds ends a transfer that has stopped, which would hold the repository's lock.
	stallSeconds = 120
	// probeTimeout does the same for the request that explains a failure.
	probeTimeout = 20 * time.Second
)

// connection runs the git commands that talk to one remote.
type connection struct {
	git runner
	url *url.URL
	// address is the URL as given, since a path must not be escaped.
	address      string
	token, basic string
}

func connect(ctx context.Context, git runner, remote Remote) (*connection, error) {
	if remote.Locate != nil {
		located, err := remote.Locate(ctx)
		if err != nil {
			return nil, fmt.Errorf("find the present address of %s: %w", remote.URL, err)
		}
		remote.URL = located
	}
	address, err := &url.URL{Scheme: "file", Path: remote.URL}, error(nil)
	if !strings.HasPrefix(remote.URL, "/") {
		address, err = url.Parse(remote.URL)
	}
	if err != nil || address.User != nil ||
		(address.Scheme != "https" && address.Scheme != "http" && address.Scheme != "file") {
		return nil, fault.Permanent(
			errors.New("a repository's address must be an HTTP(S) URL with no credentials in it"),
		)
	}
	c := &connection{url: address, address: remote.URL}
	// No home, so no .netrc. No redirects, since git would send the token after them.
	c.git = git.withEnv("GIT_ALLOW_PROTOCOL="+address.Scheme, "HOME="+os.DevNull, "SSH_ASKPASS=").
		withConfig("http.followRedirects=false", "http.lowSpeedLimit=1", fmt.Sprint("http.lowSpeedTime=", stallSeconds),
			// A pack appears whole or not at all, so a commit that is present has all its history.
			"fetch.unpackLimit=1")
	if remote.Token != nil {
		if c.token, err = remote.Token(ctx); err != nil {
			return nil, fmt.Errorf("get a token for %s: %w", remote.URL, err)
		}
	}
	if c.token != "" {
		c.basic = base64.StdEncoding.EncodeToString([]byte("x-access-token:" + c.token))
		c.git = c.git.withEnv(
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader",
			"GIT_CONFIG_VALUE_0=Authorization: Basic "+c.basic,
		)
	}
	return c, nil
}

// run masks the token, which a server can echo in its refusal.
func (c *connection) run(ctx context.Context, args ...string) (string, error) {
	output, err := c.git.run(ctx, args...)
	if exitCode(err) > 0 && c.token != "" {
		err = fmt.Errorf("%s", strings.NewReplacer(c.basic, "[token]", c.token, "[token]").Replace(err.Error()))
	}
	return output, err
}

// fetch gets refs or commits.
func (c *connection) fetch(ctx context.Context, sources ...string) error {
	args := []string{
		"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--", c.address,
	}
	for i, source := range sources {
		// Local refs only tell the server what is here already. A fixed set of
		// names keeps them few, and free of clashes between "a", "A" and "a/b".
		args = append(args, fmt.Sprintf("+%s:refs/assay/%d-%02x", source, i, sha256.Sum256([]byte(source))[0]))
	}
	_, err := c.run(ctx, args...)
	return err
}

// refs gives the ids of those names that the remote has. Its error is classified.
func (c *connection) refs(ctx context.Context, names ...string) (map[string]string, error) {
	listing, err := c.run(ctx, append([]string{"ls-remote", "--", c.address}, names...)...)
	if err != nil {
		return nil, c.classify(ctx, fmt.Errorf("reach %s: %w", c.address, err))
	}
	ids := map[string]string{}
	for line := range strings.Lines(listing) {
		if id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t"); objectID.MatchString(id) {
			ids[name] = id
		}
	}
	return ids, nil
}

// classify asks the server itself, because git exits with one status for every failure.
func (c *connection) classify(ctx context.Context, failure error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if c.url.Scheme == "file" {
		return fault.Permanent(failure)
	}
	status, retryAfter, err := c.probe(ctx)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return failure
	}
	switch {
	case err != nil,
		retryAfter > 0,
		status == http.StatusRequestTimeout,
		status == http.StatusTooManyRequests,
		status >= http.StatusInternalServerError:
		return fault.Outage(failure, retryAfter)
	case status == http.StatusOK:
		// It works now, or fails in a way that a status does not show: a few retries will tell.
		return failure
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fault.Permanent(fmt.Errorf(
			"the credentials were refused (HTTP %d); they need read access to the contents: %w", status, failure,
		))
	case status < http.StatusBadRequest:
		return fault.Permanent(fmt.Errorf("the repository has moved (HTTP %d): %w", status, failure))
	default:
		return fault.Permanent(fmt.Errorf(
			"the repository does not exist, or the credentials cannot see it (HTTP %d): %w", status, failure,
		))
	}
}

func (c *connection) probe(ctx context.Context) (status int, retryAfter time.Duration, err error) {
	address := c.url.JoinPath("info", "refs")
	address.RawQuery = "service=git-upload-pack"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return 0, 0, err
	}
	request.Close = true
	request.Header.Set("Git-Protocol", "version=2")
	if c.basic != "" {
		request.Header.Set("Authorization", "Basic "+c.basic)
	}
	client := http.Client{
		Timeout:       probeTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, 0, err
	}
	defer response.Body.Close()
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return response.StatusCode, time.Duration(max(seconds, 0)) * time.Second, nil
}
