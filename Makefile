# Needs Go, git, make and a C compiler. Go tools are installed into .local/bin when first used.
SHELL := bash
.PHONY: build demo test lint e2e bench generate env env-down

PACKAGES := ./... ./e2e/...
# The rest of e2e is slow, and runs under `make e2e`.
QUICK := ./... ./e2e/system/... ./e2e/demo/...
# gotestsum ends by naming each test that was skipped, and why.
GOTEST = "$$(scripts/tool gotestsum)" --format pkgname-and-test-fails --format-hide-empty-pkg --

build:
	go build -o bin/assay .

demo: build
	@exports=$$(scripts/env up) && eval "$$exports" && go run ./e2e/demo bin/assay

test:
	exports=$$(scripts/env up) && eval "$$exports" && $(GOTEST) -race -timeout 15m $(QUICK)

e2e:
	exports=$$(scripts/env up --all) && eval "$$exports" && exports=$$(scripts/kube up) && eval "$$exports" && \
		$(GOTEST) -count=1 -p 1 -timeout 90m ./e2e/...

bench:
	exports=$$(scripts/env up --all) && eval "$$exports" && go test -run '^$$' -bench . -benchtime 1x -p 1 -timeout 90m ./e2e/...

lint:
	"$$(scripts/tool buf)" lint
	"$$(scripts/tool buf)" format --diff --exit-code
	scripts/check-generated
	"$$(scripts/tool helm)" lint --strict --quiet charts/assay
	GOWORK=off go mod tidy -diff
	go vet $(PACKAGES)
	"$$(scripts/tool golangci-lint)" run $(PACKAGES)
	scripts/lint-scripts

generate:
	"$$(scripts/tool buf)" generate
	scripts/render-chart >deploy/k8s/assay.yaml
	go test ./internal/config ./internal/core/settings -update

env:
	@scripts/env up

env-down:
	@scripts/kube down
	@scripts/env down
