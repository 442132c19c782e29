package verify

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/assaybot/assay/internal/core/fault"
)

// refreshPeriod is the longest that the cache hides a new release of an unpinned dependency.
const refreshPeriod = 7 * 24 * time.Hour

// errInstall means that the package manager reached its registry and still failed.
var errInstall = errors.New("the dependencies could not be installed")

// dependencies returns a tar file of what a project's install phase makes, or nil
// if it has none. The caller closes it. A commit of the base branch that needs the
// same dependencies installs them in the head's place, and only that is cached.
func (j *job) dependencies(ctx context.Context, p *project) (*os.File, error) {
	if p.install == "" {
		return nil, nil
	}
	if j.cache.dir == "" || j.RepositoryKey == "" {
		return j.install(ctx, p, "")
	}
	key := j.cacheKey(p)
	if cached := j.cache.open(key); cached != nil {
		return cached, nil
	}
	for _, revision := range slices.Compact([]string{j.Change.Base, j.Change.Target}) {
		if revision == "" {
			continue
		}
		t, err := readTree(ctx, j.Change.Repository, revision)
		if err != nil {
			return nil, err
		}
		trusted, err := j.counterpart(t, p)
		if err != nil {
			return nil, err
		}
		if trusted == nil || j.cacheKey(trusted) != key {
			continue
		}
		installed, err := j.install(ctx, trusted, key)
		// The head may have mended something that the key does not cover.
		if revision == p.tree.revision || !errors.Is(err, errInstall) {
			return installed, err
		}
		break
	}
	return j.install(ctx, p, "")
}

// cacheKey covers all that decides what is installed. The credentials' names keep
// private dependencies from a fork, and from a repository whose grant has ended.
func (j *job) cacheKey(p *project) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q %d\n",
		[]string{j.RepositoryKey, p.image, p.dir, p.env, p.prepare, p.install},
		slices.Sorted(maps.Keys(j.Credentials)), j.options.InstallEnv, time.Now().Unix()/int64(refreshPeriod.Seconds()))
	dirs := append([]string{p.dir}, p.needs...)
	for _, file := range p.tree.paths {
		holdsFile := func(dir string) bool { return within(file, dir) }
		input := named(file, p.inputs...) && (slices.ContainsFunc(dirs, holdsFile) || within(p.dir, path.Dir(file)))
		if input || p.carry == carryEverything || slices.ContainsFunc(p.copied, holdsFile) {
			fmt.Fprintf(hash, "%q %s\n", file, p.tree.files[file].Blob)
		}
	}
	if p.carry == carryEverything {
		fmt.Fprintln(hash, p.tree.revision) // A file's mode is not in its blob.
	}
	return fmt.Sprintf("%s%x", keyPrefix(j.RepositoryKey), hash.Sum(nil))
}

// install runs the install phase, and caches the result if it is given a key.
func (j *job) install(ctx context.Context, p *project, key string) (*os.File, error) {
	j.progress("Installing dependencies", p)
	variables := map[string]string{}
	maps.Copy(variables, j.options.InstallEnv)
	maps.Copy(variables, j.Credentials)
	env, err := exports(variables)
	if err != nil {
		return nil, err
	}
	allow := slices.Clone(j.options.InstallAllow)
	for _, value := range variables {
		for _, u := range urlsIn(value) {
			allow = append(allow, u.Hostname())
		}
	}
	b, err := j.openBox(ctx, Spec{Image: p.image, Online: true, Allow: allow}, j.limits.InstallTimeout)
	if err != nil {
		return nil, err
	}
	defer b.discard(ctx)
	if err := j.unpackSource(ctx, b, p.tree); err != nil {
		return nil, err
	}
	script := lines(p.enter(), trustCA(j.options.ExtraCA), env, explainPip, subshell(p.prepare), p.install)
	end, err := b.step(ctx, script, j.limits.InstallTimeout)
	if err != nil {
		return nil, err
	}
	if !end.ok() {
		return nil, loggedError{j.installError(end), end.output}
	}
	return j.snapshot(ctx, b, p, key)
}

func (p *project) enter() string {
	return lines("cd "+quote(path.Join(sourceDir, p.dir)), p.env)
}

const caBundle = "/tmp/ca-bundle.pem"

func trustCA(certificates []byte) string {
	if len(certificates) == 0 {
		return ""
	}
	return lines(
		writeFile(caBundle, string(certificates)),
		"cat /etc/ssl/certs/ca-certificates.crt >>"+caBundle+" 2>/dev/null || true",
		"for name in SSL_CERT_FILE PIP_CERT REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS CARGO_HTTP_CAINFO; do",
		`export "$name=`+caBundle+`"; done`,
	)
}

// Package managers exit with the same status for every failure, so only their
// words tell these apart. None of them can make a verdict green.
var (
	untrustedCertificate = regexp.MustCompile(
		`(?i)CERTIFICATE_VERIFY_FAILED|x509: |PKIX path|self.signed.cert|unable.to.(get.local.issuer|verify.the.first|verify.leaf)`,
	)
	refusedCredentials = regexp.MustCompile(
		`(?i)\bE40[13]\b|\b40[13]\b:? \(?(unauthorized|forbidden|client error|error)|(status code:?|got|HTTP error) 40[13]\b|\bUser for \S+:|terminal prompts disabled|FETCH_40[13]`,
	)
	missingPackage = regexp.MustCompile(
		`\bE404\b|\bETARGET\b|FETCH_404|No matching distribution|no matching package named|Could not find artifact|unknown revision`,
	)
	registryOutage = regexp.MustCompile(
		`(?i)connection (refused|reset|timed out|aborted)|failed to establish a new connection|temporary failure in name|` +
			`could ?n.?t (resolve (host|proxy)|connect)|no such host|unknown ?host|network is unreachable|no route to host|(read|connect) timed out|i/o timeout|` +
			`handshake timeout|dial tcp|spurious network error|\bE(CONNREFUSED|CONNRESET|TIMEDOUT|AI_AGAIN|NOTFOUND|HOSTUNREACH|NETUNREACH|5\d\d|429)\b|` +
			`too many (5\d\d|429) error|\b(50[0234]|429)\b:? \(?(internal|bad gateway|service|gateway|server error|too many)|(status code:?|got|HTTP error) (5\d\d|429)\b`,
	)
)

func (j *job) installError(end ending) error {
	recent := end.output[max(0, len(end.output)-16<<10):]
	switch {
	case untrustedCertificate.MatchString(recent):
		return cannotRun(errors.New(
			"a package registry's certificate is not trusted; the operator can add its CA to the sandbox's settings",
		))
	case refusedCredentials.MatchString(recent):
		return cannotRun(errors.New(
			"a package registry refused access; the operator can grant this repository credentials, which forks never get",
		))
	case registryOutage.MatchString(recent):
		const down = "a package registry is down or cannot be reached; if its address is private, the operator has to allow it"
		return fault.Describe(down, errors.New(down))
	case end.timedOut:
		return cannotRun(fmt.Errorf("installing the dependencies %s of %s", end.limit, j.limits.InstallTimeout))
	case end.limit != "":
		return cannotRun(fmt.Errorf("installing the dependencies %s", end.limit))
	case missingPackage.MatchString(recent):
		return cannotRun(
			fmt.Errorf("%w, because the registry lacks a package or a version; the log names it", errInstall),
		)
	}
	return cannotRun(fmt.Errorf(
		"%w; if the project needs other steps or tools, set tests.install or tests.image in %s", errInstall,
		settingsFile,
	))
}
