package cli

import (
	"context"
	"crypto/x509"
	"os"
	"path/filepath"

	"github.com/assaybot/assay/internal/core/verify"
	"github.com/assaybot/assay/internal/docker"
)

// sandboxBackend is a verify.Backend that can be looked after.
type sandboxBackend interface {
	verify.Backend
	Ping(ctx context.Context) error
	Reap(ctx context.Context) error
}

func (w *wiring) sandboxBackend() (sandboxBackend, error) {
	c := w.config.Sandbox
	backend, err := docker.New(docker.Config{GuardImage: c.GuardImage, DNS: c.DNS, Scope: c.Scope})
	if err != nil {
		return nil, usage(err)
	}
	w.onClose(func() { _ = backend.Close() })
	return backend, nil
}

func (w *wiring) verifyOptions() (verify.Options, error) {
	c := w.config.Sandbox
	options := verify.Options{
		Limits: verify.Limits{
			Timeout: c.Timeout, InstallTimeout: c.InstallTimeout, MemoryMB: c.MemoryMB, CPUs: c.CPUs,
			Processes: c.Processes, DiskMB: c.DiskMB, OutputBytes: c.OutputMB << 20,
		},
		Images: map[string]string{
			"python": c.Image.Python, "go": c.Image.Go, "node": c.Image.Node, "rust": c.Image.Rust, "java": c.Image.Java,
		},
		InstallEnv: c.InstallEnv, InstallAllow: c.InstallAllow,
		CacheDir: filepath.Join(w.config.DataDir, "dependencies"), CacheMB: c.CacheMB,
	}
	if c.CAFile == "" {
		return options, nil
	}
	var err error
	if options.ExtraCA, err = os.ReadFile(c.CAFile); err != nil {
		return options, usagef("ASSAY_SANDBOX_CA_FILE: %w", err)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(options.ExtraCA) {
		return options, usagef("ASSAY_SANDBOX_CA_FILE: %s holds no PEM certificate", c.CAFile)
	}
	return options, nil
}
