#!/usr/bin/env bash
# install_test.sh TEST BUILD installs a build outside the checkout, and uses it as a user would.
set -euo pipefail
build=$(realpath "$2")
# shellcheck source=tests/common/shell.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common/shell.sh"

cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
cmake=$(cached CMAKE_COMMAND)
prefix="$scratch/moved prefix"

install_and_move() {
  expect_exit 0 "$cmake" --install "$build" --prefix "$scratch/first"
  mv first "$prefix"
}

package() { expect_exit 0 "$(cached CMAKE_CPACK_COMMAND)" --config "$build/CPackConfig.cmake" -G "$1" -B "$scratch"; }

# build_project SOURCE FOLDER builds another project against the installed package.
build_project() {
  local name same_libraries=()
  for name in CMAKE_CXX_COMPILER CMAKE_MAKE_PROGRAM MPI_CXX_COMPILER NCCL_LIBRARY NCCL_INCLUDE_DIR \
    benchmark_DIR fmt_DIR; do
    same_libraries+=("-D$name=$(cached "$name")")
  done
  expect_exit 0 "$cmake" -S "$1" -B "$2" -G "$(cached CMAKE_GENERATOR)" \
    "-DCMAKE_PREFIX_PATH=$prefix" "${same_libraries[@]}"
  expect_exit 0 "$cmake" --build "$2"
}

# code_in PAGE LANGUAGE prints the code blocks of a page of the installed manual.
code_in() { sed -n "/^\`\`\`$2\$/,/^\`\`\`\$/{//!p}" "$prefix/share/doc/assay/docs/$1"; }

measures_and_judges() {
  local -x PATH=$prefix/bin:$PATH
  expect_exit 0 assay --version
  expect_text output "^assay $(cached CMAKE_PROJECT_VERSION) "
  expect_exit 0 assay_bench --version
  expect_text output "^assay_bench $(cached CMAKE_PROJECT_VERSION) "

  local suite=(assay_bench --benchmark_filter='(stream/triad|mpi/allgather|gemm/nn)/host' --sizes=64K
    --shapes=64 --benchmark_repetitions=3)
  expect_exit 0 launch 2 "${suite[@]}" --benchmark_min_time=0.01s --benchmark_out=good.json
  expect_text good.json '"name": ?"mpi/allgather/host/[^"]*/ranks:2/manual_time_median"'
  expect_text good.json '"name": ?"stream/triad/host/f64/bytes:65536/manual_time"'
  expect_exit 1 launch 2 "${suite[@]}" --benchmark_min_time=3x --benchmark_out=bad.json --inject=wrong:1:mpi
  expect_exit 0 assay compare good.json good.json
  expect_exit 1 assay compare good.json bad.json --format=json
  expect_text output '"verdict": ?"failed"'

  expect_exit 0 launch 2 "$prefix/libexec/assay/peers/osu_latency" -m 8:8 -i 3
  expect_text output '^# OSU MPI Latency'

  # check and triage read data files, which they must find beside themselves.
  expect_exit 1 assay check bad.json
  expect_text output mpi/allgather
  printf '========= COMPUTE-SANITIZER\n========= ERROR SUMMARY: 0 errors\n' >clean.log
  expect_exit 0 assay triage clean.log
  diff -r "$build/share/assay" "$prefix/share/assay" --exclude={'*.sbatch',prolog.sh,'prometheus-*','grafana-*'}
  expect_exit 0 ls "$prefix"/share/assay/{prometheus-alerts.yml,grafana-dashboard.json}
  [[ -x $prefix/share/assay/prolog.sh ]] || fail "no prolog"
  [[ -x $prefix/share/assay/accept-nodes.sbatch ]] || fail "no Slurm script"

  assay report good.json -o report.html >output || (($? == 1)) # a busy machine may have a slow rank
  expect_text report.html '<svg'
}

# expect_completion REPLY WORD... completes the last word.
expect_completion() {
  local COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2)) COMPREPLY=()
  "$(complete -p "$2" | awk '{ print $(NF - 1) }')" "$prefix/bin/$2" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
  [[ ${COMPREPLY[*]} == "$1" ]] || fail "'${*:2}' completes to '${COMPREPLY[*]}', not '$1'"
}

has_man_pages() {
  local pages=$prefix/share/man/man1
  expect_text "$pages/assay.1" 'assay-compare\(1\)'
  expect_text "$pages/assay-compare.1" '^\\fB.*\\-\\-threshold'
  expect_text "$pages/assay_bench.1" '^\\fB\\-\\-sizes\\fR LIST'
  expect_text "$pages/assay_bench.1" '^\.SH EXAMPLES'
  if command -v groff >/dev/null; then
    expect_exit 0 groff -man -ww -z "$pages"/*.1
    [[ ! -s output ]] || fail "$(<output)"
  fi
}

explains_itself() {
  expect_text "$prefix/share/doc/assay/docs/results.md" schema
  [[ ! -x $(cached ASSAY_HELP2MAN) ]] || has_man_pages

  # shellcheck source=tools/install/completion.bash
  source "$prefix/share/bash-completion/completions/assay_bench"
  expect_completion compare assay com
  expect_completion --strict assay compare --stri
  expect_completion 'json junit' assay compare --format j
  expect_completion --sizes assay_bench --si
  expect_completion --aggregated assay_bench --ag
  expect_completion rocm assay_bench --memory = r
  expect_completion '' assay sanitize -- ./app --t
}

runs_its_own_kernel() {
  CUDA_VISIBLE_DEVICES='' expect_exit 3 example/softplus
  expect_text output 'unavailable: no GPU'
  [[ -e /dev/nvidiactl ]] || return 0
  unset CUDA_VISIBLE_DEVICES
  expect_exit 0 example/softplus --benchmark_out=softplus.json
  expect_text softplus.json '"component": ?"memory"'
  expect_exit 1 example/softplus --sizes=1M --inject=wrong:0
  expect_text output 'index 131072: expected .* within'
}

commit_all() {
  git -C "$1" add .
  git -C "$1" -c user.name=test -c user.email=test@example.com commit -qm Change
}

# A project that knows nothing of Assay, with a submodule, and a program in a folder of its choice.
gates_a_stock_project() {
  git init -q costs
  echo 'constexpr double kSeconds = 1e-3;' >costs/cost.h
  commit_all costs
  git init -q stock
  local -x GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=protocol.file.allow GIT_CONFIG_VALUE_0=always
  git -C stock submodule -q add ../costs
  cat >stock/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.22)
project(Stock CXX)
find_package(benchmark REQUIRED)
add_executable(broken absent.c)
set_source_files_properties(absent.c PROPERTIES GENERATED ON LANGUAGE CXX)
add_executable(sorts sorts.cpp)
set_target_properties(sorts PROPERTIES OUTPUT_NAME other RUNTIME_OUTPUT_DIRECTORY "a folder")
target_link_libraries(sorts benchmark::benchmark)
END
  cat >stock/sorts.cpp <<'END'
#include <benchmark/benchmark.h>
#include "costs/cost.h"
void sorts(benchmark::State& state) { for (auto _ : state) state.SetIterationTime(1 * kSeconds); }
BENCHMARK(sorts)->UseManualTime();
BENCHMARK_MAIN();
END
  commit_all stock
  sed -i 's/1 \*/2 */' stock/sorts.cpp
  commit_all stock
  local gate=(env -C stock "$prefix/bin/compare-revisions" --target=sorts --launches=2 --format=markdown
    "--cmake=-DCMAKE_CXX_COMPILER=$(cached CMAKE_CXX_COMPILER)" "--cmake=-Dbenchmark_DIR=$(cached benchmark_DIR)")
  expect_exit 1 "${gate[@]}"
  expect_text output '^\|.*sorts.*\+100\.0%.*regression'
  expect_text output "project.?_commit.*$(git -C stock rev-parse --short=12 HEAD)"
  expect_exit 0 "${gate[@]}" HEAD HEAD~1
}

case $1 in
  MovedPrefix)
    install_and_move
    measures_and_judges
    explains_itself
    ;;
  TarPackage)
    package TGZ
    mkdir "$prefix"
    tar -xzf assay-*.tar.gz -C "$prefix" --strip-components=1
    measures_and_judges
    explains_itself
    ;;
  DebPackage)
    if ! command -v dpkg-shlibdeps >/dev/null || ! command -v file >/dev/null; then
      echo "skipped: a deb needs dpkg-dev and file"
      exit 77
    fi
    package DEB
    expect_exit 0 dpkg-deb --field assay_*.deb Depends
    expect_text output libc6
    dpkg-deb --extract assay_*.deb root
    mv root/usr "$prefix"
    measures_and_judges
    explains_itself
    ;;
  Example)
    install_and_move
    ! grep -rlF "$(cached CMAKE_HOME_DIRECTORY)/support" "$prefix" --include='*.cmake' || fail "not relocatable"
    cp -r "$prefix/share/doc/assay/example" project
    code_in install.md cmake >shown.cmake
    expect_text shown.cmake find_package
    while read -r line; do
      grep -qF "$line" project/CMakeLists.txt || fail "the manual shows '$line', which the example lacks"
    done <shown.cmake
    git init -q project
    commit_all project
    build_project project example
    expect_exit 0 launch 3 example/ring_shift --benchmark_min_time=3x --benchmark_out=ring.json
    expect_text ring.json '"name": ?"ring/shift/host/u8/bytes:1048576/ranks:3/manual_time"'
    expect_text ring.json '"rank_times"'
    expect_text ring.json '"wrong": ?0'
    expect_exit 1 launch 2 example/ring_shift --benchmark_min_time=3x --inject=wrong:1
    expect_text output 'rank 1'
    expect_text ring.json "\"project_commit\": ?\"$(git -C project rev-parse --short=12 HEAD)\""
    expect_exit 0 launch 2 example/plain --benchmark_min_time=0.01s --benchmark_out=plain.json
    expect_text output '^NOT CHECKED: 3 cases'
    expect_text plain.json '"name": ?"broadcast/32768/real_time".*"bytes_per_second".*"rank_times"'
    [[ -z $(cached CMAKE_CUDA_COMPILER) ]] || runs_its_own_kernel
    ;;
  GateOfAStockProject)
    install_and_move
    gates_a_stock_project
    ;;
  FixtureOfTheManual)
    install_and_move
    source_folder=$(cached CMAKE_HOME_DIRECTORY)
    cp -r "$source_folder/tests/install/manual" project
    mkdir project/bench
    cp "$source_folder/bench/families.h" project/bench
    code_in architecture.md cpp >project/duplicate.cpp
    build_project project manual
    expect_exit 0 manual/duplicate --benchmark_list_tests --benchmark_filter=demo
    (($(grep -c '^demo/duplicate/' output) == 11)) || fail "the manual promises 11 cases: $(<output)"
    ;;
  *) fail "no test is named $1" ;;
esac
