# Needs Go, git, make and a C compiler. Go tools are installed into .local/bin when first used.
SHELL := bash
.PHONY: build dist race-build gotestsum demo test lint e2e bench fuzz generate released env env-quick env-down

PACKAGES := ./... ./e2e/...
# The rest of e2e is slow, and runs under `make e2e`.
# The longest come first, so that none runs alone at the end.
QUICK := ./e2e/system ./e2e/faults ./internal/core/verify ./e2e/portal ./e2e/speed ./e2e/demo ./...
# `make e2e` also runs the other packages that leave something out under -short.
SLOW := ./internal/adapter/qdrant ./internal/adapter/queue ./internal/core/review ./internal/core/verify \
	./services/portal ./e2e/...
# Linking is slow, so the quick suites share one binary.
TESTED := .local/race/assay
# The system tests mostly wait, so more of them run at once than a small machine has cores.
PARALLEL := 4
PARALLEL_PACKAGES := 3
# RACE goes before each command of `make test` and `make lint` that compiles, so that they share one build.
# It leaves out debugging data, and keeps the race detector's slow pointer checks for Assay's own code.
RACE_FLAGS := -race '-gcflags=all=-dwarf=false -d=checkptr=0' \
	'-gcflags=github.com/assaybot/assay/...=-dwarf=false -d=checkptr=1'
RACE = GOFLAGS="$$GOFLAGS $(RACE_FLAGS)" CGO_CFLAGS=-O1 GORACE=atexit_sleep_ms=0
BENCH := .
FUZZTIME := 30s
# gotestsum ends by naming each test that was skipped, and why.
REPORT := --format pkgname-and-test-fails --format-hide-empty-pkg

build:
	go build -o bin/assay .

# VERSION names the release, and DIST the folder. See scripts/dist.
dist:
	scripts/dist

demo: build
	@exports=$$(scripts/env up --quick) && eval "$$exports" && go run ./e2e/demo bin/assay

# GOGC lets the compiler trade memory for time.
race-build:
	$(RACE) GOGC=400 go build -ldflags=-w -o $(TESTED) .

gotestsum:
	$(RACE) scripts/tool gotestsum

# The images and the test runner are fetched while the binary compiles.
# The tests run under nice so that their sandboxes do not starve: Linux may give
# all containers together the processor share of one thread.
test:
	$(MAKE) -j3 race-build env-quick gotestsum >/dev/null
	exports=$$(scripts/env up --quick) && eval "$$exports" && \
		gotestsum=$$($(RACE) scripts/tool gotestsum) && ASSAY_TEST_BINARY="$$PWD/$(TESTED)" \
		$(RACE) GOGC=300 nice "$$gotestsum" $(REPORT) -- -short -count=1 -vet=off -p $(PARALLEL_PACKAGES) -parallel $(PARALLEL) -timeout 20m $(QUICK)

e2e:
	exports=$$(scripts/env up --all) && eval "$$exports" && exports=$$(scripts/kube up) && eval "$$exports" && \
		"$$(scripts/tool gotestsum)" $(REPORT) -- -count=1 -p 1 -timeout 90m $(SLOW)

bench:
	exports=$$(scripts/env up --all) && eval "$$exports" && go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -p 1 -timeout 90m ./e2e/...

# Inputs are not minimised, because that can take all of a fuzzer's time.
fuzz:
	git grep -o '^func Fuzz[A-Za-z]*' | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x "./$$(dirname "$$file")" || exit; done

# golangci-lint includes the checks of go vet. Each checkout has its own cache,
# because a shared one replays findings at another's paths, where no exclusion can be read.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.local/lint-cache
lint:
	"$$(scripts/tool buf)" lint
	"$$(scripts/tool buf)" format --diff --exit-code
	"$$(scripts/tool buf)" breaking --against proto/released.binpb
	"$$(scripts/tool helm)" lint --strict --quiet charts/assay
	$(RACE) scripts/check-generated
	GOWORK=off go mod tidy -diff
	linter=$$(scripts/tool golangci-lint) && $(RACE) "$$linter" run $(PACKAGES)
	$(RACE) go test -vet=off -count=1 ./e2e/api
	scripts/lint-scripts

generate:
	"$$(scripts/tool buf)" generate
	scripts/render-chart >deploy/k8s/assay.yaml
	go test ./internal/cli ./internal/config ./internal/core/settings ./e2e/api -update

# At a release: today's messages become the ones that no later change may break.
released:
	"$$(scripts/tool buf)" breaking --against proto/released.binpb
	"$$(scripts/tool buf)" build --exclude-source-info --output proto/released.binpb

env:
	@scripts/env up

env-quick:
	@scripts/env up --quick

env-down:
	@scripts/kube down
	@scripts/env down
