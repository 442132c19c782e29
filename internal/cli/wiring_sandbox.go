package cli

import (
	"context"
	"crypto/x509"
	"os"
	"path/filepath"

	"github.com/assaybot/assay/internal/adapter/docker"
	"github.com/assaybot/assay/internal/adapter/kubernetes"
	"github.com/assaybot/assay/internal/core/verify"
)

// sandboxBackend is a verify.Backend that can be looked after.
type sandboxBackend interface {
	verify.Backend
	Ping(ctx context.Context) error
	Reap(ctx context.Context) error
}

func (w *wiring) sandboxBackend() (sandboxBackend, error) {
	c := w.config.Sandbox
	if c.Backend == "kubernetes" {
		return w.kubernetesBackend()
	}
	if c.RuntimeClass != "" {
		return nil, usagef(
			"ASSAY_SANDBOX_RUNTIME_CLASS needs ASSAY_SANDBOX_BACKEND=kubernetes; on Docker, set the engine's default-runtime",
		)
	}
	backend, err := docker.New(docker.Config{GuardImage: c.GuardImage, DNS: c.DNS, Scope: c.Scope})
	if err != nil {
		return nil, usage(err)
	}
	w.onClose(func() { _ = backend.Close() })
	return backend, nil
}

func (w *wiring) kubernetesBackend() (sandboxBackend, error) {
	c, k := w.config.Sandbox, w.config.Sandbox.Kubernetes
	backend, err := kubernetes.New(kubernetes.Config{
		Kubeconfig: k.Kubeconfig, Namespace: k.Namespace, Scope: c.Scope,
		Network: kubernetes.Network(k.Network), GuardImage: c.GuardImage, DNS: c.DNS,
		RuntimeClass:     c.RuntimeClass,
		NodeSelector:     k.NodeSelector,
		Tolerations:      k.Tolerations,
		ImagePullSecrets: k.ImagePullSecrets,
		CPURequest:       k.CPURequest, Wait: k.Wait, Lease: k.Lease,
	})
	if err != nil {
		return nil, usage(err)
	}
	return backend, nil
}

func (w *wiring) dependenciesDir() string { return filepath.Join(w.config.DataDir, "dependencies") }

func (w *wiring) verifyOptions() (verify.Options, error) {
	c := w.config.Sandbox
	options := verify.Options{
		Limits: verify.Limits{
			Timeout: c.Timeout, InstallTimeout: c.InstallTimeout, MemoryMB: c.MemoryMB, CPUs: c.CPUs,
			Processes: c.Processes, DiskMB: c.DiskMB, OutputBytes: c.OutputMB << 20,
		},
		Images: map[string]string{
			"python": c.Image.Python,
			"go":     c.Image.Go,
			"node":   c.Image.Node,
			"rust":   c.Image.Rust,
			"java":   c.Image.Java,
		},
		InstallEnv: c.InstallEnv, InstallAllow: c.InstallAllow,
		CacheDir: w.dependenciesDir(), CacheMB: c.CacheMB,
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
