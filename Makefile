# Needs Go, git, make and a C compiler. Go tools are installed into .local/bin when first used.
SHELL := bash
.PHONY: build demo test lint e2e bench fuzz generate released env env-down

PACKAGES := ./... ./e2e/...
# The rest of e2e is slow, and runs under `make e2e`.
QUICK := ./e2e/system ./e2e/faults ./e2e/portal ./e2e/speed ./e2e/demo ./...
# Linking is slow, so the quick suites share one binary.
TESTED := .local/race/assay
BENCH := .
FUZZTIME := 30s
# gotestsum ends by naming each test that was skipped, and why.
GOTEST = "$$(scripts/tool gotestsum)" --format pkgname-and-test-fails --format-hide-empty-pkg --

build:
	go build -o bin/assay .

demo: build
	@exports=$$(scripts/env up) && eval "$$exports" && go run ./e2e/demo bin/assay

test:
	go build -race -ldflags=-w -o $(TESTED) .
	exports=$$(scripts/env up) && eval "$$exports" && \
		ASSAY_TEST_BINARY="$$PWD/$(TESTED)" $(GOTEST) -race -short -count=1 -vet=off -timeout 20m $(QUICK)

e2e:
	exports=$$(scripts/env up --all) && eval "$$exports" && exports=$$(scripts/kube up) && eval "$$exports" && \
		$(GOTEST) -count=1 -p 1 -timeout 90m ./e2e/...

bench:
	exports=$$(scripts/env up --all) && eval "$$exports" && go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -p 1 -timeout 90m ./e2e/...

fuzz:
	git grep -o '^func Fuzz[A-Za-z]*' | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) "./$$(dirname "$$file")" || exit; done

# With -race, the linters share what they compile with the tests.
lint:
	"$$(scripts/tool buf)" lint
	"$$(scripts/tool buf)" format --diff --exit-code
	"$$(scripts/tool buf)" breaking --against proto/released.binpb
	scripts/check-generated
	"$$(scripts/tool helm)" lint --strict --quiet charts/assay
	GOWORK=off go mod tidy -diff
	go vet -race $(PACKAGES)
	linter=$$(scripts/tool golangci-lint) && GOFLAGS="$$GOFLAGS -race" "$$linter" run $(PACKAGES)
	go test -race -vet=off -count=1 ./e2e/api
	scripts/lint-scripts

generate:
	"$$(scripts/tool buf)" generate
	scripts/render-chart >deploy/k8s/assay.yaml
	go test ./internal/config ./internal/core/settings ./e2e/api -update

# At a release: today's messages become the ones that no later change may break.
released:
	"$$(scripts/tool buf)" breaking --against proto/released.binpb
	"$$(scripts/tool buf)" build --exclude-source-info --output proto/released.binpb

env:
	@scripts/env up

env-down:
	@scripts/kube down
	@scripts/env down
