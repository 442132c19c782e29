name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: pipx install ruff && pipx install mypy
      - run: make lint
      # The public data sets are not here, so the tests that read them are skipped, and named.
      # Root is for the test of a full disk, which mounts one.
      - run: sudo --preserve-env env "PATH=$PATH" make test
