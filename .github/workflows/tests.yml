# The project's own tests. Linux runs all of them; Windows and macOS run those that bear on the host.
name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: .ci/run

  other-hosts:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: pip install ".[test]"
      - name: The README's commands
        run: |
          rsbuild run examples/scripts/sepia_fade.rs docs/before.png -o "$RUNNER_TEMP/after.png" --set gFade=0.15
          rsbuild verify examples/scripts/sepia_fade.rs
          rsbuild build src=examples/scripts out="$RUNNER_TEMP/out" aar flavor=java
          rsbuild check --strict "$RUNNER_TEMP/out/rsbuild.aar"
      - run: pytest -n auto -rs -p no:faulthandler tests/api/test_emulated_machines.py tests/build/test_faults.py tests/frontend/test_find_scripts.py
