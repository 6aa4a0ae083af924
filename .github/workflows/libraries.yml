# Builds one target in each job, with a cache, and gathers a checked jniLibs. docs/ci.md says how to adopt it.
name: Libraries

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  RSBUILD: .  # what pip installs
  SRC: examples/scripts
  TARGETS: all
  FLAVOR: java
  PYTHON: "3.12"

jobs:
  plan:
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.targets.outputs.matrix }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ env.PYTHON }}
      - run: pip install "$RSBUILD"
      - id: targets
        run: |
          matrix=$(rsbuild targets "$TARGETS" --json)
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"

  build:
    name: build (${{ matrix.name }})
    needs: plan
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ env.PYTHON }}
      - run: pip install "$RSBUILD"
      - uses: actions/cache@v6
        with:
          path: ${{ runner.temp }}/rsbuild-cache
          # Entries are named by content, so any earlier cache is a safe start.
          key: rsbuild/${{ matrix.name }}/${{ github.sha }}
          restore-keys: rsbuild/${{ matrix.name }}/
      - name: Build
        env:
          TARGET: ${{ matrix.target }}
        run: |
          rsbuild build -k -j"$(nproc)" jniLibs target="$TARGET" src="$SRC" flavor="$FLAVOR" \
            out="$RUNNER_TEMP/out" cache="$RUNNER_TEMP/rsbuild-cache"
      - name: Drop cache entries unused for two weeks
        run: find "$RUNNER_TEMP/rsbuild-cache" -mindepth 2 -type f -mtime +14 -delete
      - uses: actions/upload-artifact@v7
        with:
          name: abi-${{ matrix.name }}
          path: ${{ runner.temp }}/out/jniLibs
          if-no-files-found: error
      - uses: actions/upload-artifact@v7
        with:
          name: symbols-${{ matrix.name }}
          path: |
            ${{ runner.temp }}/out/${{ matrix.name }}/lib*.so.debug
            ${{ runner.temp }}/out/${{ matrix.name }}/lib*.json
            ${{ runner.temp }}/out/include

  gather:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ env.PYTHON }}
      - run: pip install "$RSBUILD"
      - uses: actions/download-artifact@v8
        with:
          pattern: abi-*
          merge-multiple: true
          path: ${{ runner.temp }}/jniLibs
      - run: rsbuild check "$RUNNER_TEMP/jniLibs"
      - uses: actions/upload-artifact@v7
        with:
          name: jniLibs
          path: ${{ runner.temp }}/jniLibs
          if-no-files-found: error

  # Shows that developers on these systems get the very libraries that are shipped. Nothing depends on it.
  other-hosts:
    needs: gather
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
          python-version: ${{ env.PYTHON }}
      - run: pip install "$RSBUILD"
      - uses: actions/download-artifact@v8
        with:
          name: jniLibs
          path: ${{ runner.temp }}/from-linux
      - run: |
          rsbuild build jniLibs target="$TARGETS" src="$SRC" flavor="$FLAVOR" out="$RUNNER_TEMP/out"
          diff -r "$RUNNER_TEMP/from-linux" "$RUNNER_TEMP/out/jniLibs"

  aar:
    needs: gather
    runs-on: ubuntu-latest
    steps:
      - if: env.FLAVOR == 'java'
        uses: actions/checkout@v7
      - if: env.FLAVOR == 'java'
        uses: actions/setup-python@v7
        with:
          python-version: ${{ env.PYTHON }}
      - if: env.FLAVOR == 'java'
        uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "17"
      - if: env.FLAVOR == 'java'
        run: |
          pip install "$RSBUILD"
          rsbuild build aar flavor=java target="$TARGETS" src="$SRC" out="$RUNNER_TEMP/out"
          rsbuild check --strict "$RUNNER_TEMP/out/rsbuild.aar"
      - if: env.FLAVOR == 'java'
        uses: actions/upload-artifact@v7
        with:
          name: aar
          path: ${{ runner.temp }}/out/rsbuild.aar
          if-no-files-found: error
