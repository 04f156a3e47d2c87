# Fails a pull request that makes a benchmark slower, and puts the table in the job's summary.
# Copy it to .github/workflows/, put your CMake target in place of my_benchmarks, and set the
# variable ASSAY_REPOSITORY to the OWNER/NAME of your copy of Assay.
name: Benchmarks
on: pull_request
permissions:
  contents: read
jobs:
  compare:
    runs-on: ubuntu-24.04 # a runner of your own is far less noisy
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.ASSAY_REPOSITORY }}
          path: assay-source
      - name: Install Assay
        working-directory: assay-source
        run: |
          sudo apt-get update
          sudo apt-get install -y libbenchmark-dev libcli11-dev libfmt-dev nlohmann-json3-dev
          cmake -B build -DASSAY_BENCH=OFF -DASSAY_TESTS=OFF
          cmake --build build --parallel "$(nproc)"
          sudo cmake --install build
      - name: Compare the merge with its base
        run: compare-revisions --target=my_benchmarks --format=markdown HEAD~1 HEAD >>"$GITHUB_STEP_SUMMARY"
