version: "2"
run:
  allow-serial-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gochecknoinits
    - gocognit
    - gocritic
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    gocognit:
      min-complexity: 25
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    # The permitted imports; docs/architecture.md has them as a table.
    depguard:
      rules:
        pkg:
          files: ["${base-path}/pkg/**", "!$test"]
          list-mode: lax
          allow: [github.com/assaybot/assay/pkg]
          deny:
            - {pkg: github.com/assaybot/assay, desc: pkg imports only pkg}
        core:
          files: ["${base-path}/internal/core/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/assaybot/assay/pkg
            - github.com/assaybot/assay/internal/core
            - github.com/assaybot/assay/internal/pb
          deny:
            - {pkg: github.com/assaybot/assay, desc: "the core imports no adapter, role or command"}
            - {pkg: github.com/nats-io, desc: the core knows no queue}
        adapters:
          files:
            - "${base-path}/internal/adapter/**"
            # These three are held to the same rule.
            - "${base-path}/internal/config/**"
            - "${base-path}/internal/telemetry/**"
            - "${base-path}/internal/terminal/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/assaybot/assay/pkg
            - github.com/assaybot/assay/internal/core
            - github.com/assaybot/assay/internal/pb
            - github.com/assaybot/assay/internal/streams
            - github.com/assaybot/assay/internal/telemetry
          deny:
            - {pkg: github.com/assaybot/assay, desc: "an adapter imports no other adapter, role or command"}
        roles:
          files: ["${base-path}/services/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/assaybot/assay/services, desc: roles meet only on the queue}
            - {pkg: github.com/assaybot/assay/internal/app, desc: a role is given what it needs}
            - {pkg: github.com/assaybot/assay/internal/cli, desc: a role knows no command}
        heavy:
          files: ["$all", "!${base-path}/e2e/kubernetes/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/openai/openai-go, desc: "slow to compile; see docs/development.md"}
            - {pkg: github.com/bradleyfalzon/ghinstallation, desc: it brings a second go-github}
            - {pkg: k8s.io/client-go/kubernetes, desc: it compiles every API group}
        app:
          files: ["${base-path}/internal/app/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/assaybot/assay/internal/cli, desc: the application knows no command line}
            - {pkg: github.com/spf13/cobra, desc: the application knows no command line}
        testkit:
          files:
            - "${base-path}/main.go"
            - "${base-path}/services/**"
            - "${base-path}/internal/app/**"
            - "${base-path}/internal/cli/**"
            - "!$test"
          list-mode: lax
          deny:
            - {pkg: github.com/assaybot/assay/internal/testkit, desc: doubles stay out of the product}
  exclusions:
    generated: strict
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports, golines]
  settings:
    golines:
      max-len: 120
      tab-len: 4
      shorten-comments: true
      reformat-tags: false
      chain-split-dots: false
    goimports:
      local-prefixes: [github.com/assaybot/assay]
