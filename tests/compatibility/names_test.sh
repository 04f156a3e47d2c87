#!/usr/bin/env bash
# names_test.sh TEST BUILD checks that the case names and flags of release 1.0 are all still there.
# The lists are frozen: add nothing, and remove nothing.
set -euo pipefail
bin=$(realpath "$2")/bin
# shellcheck source=tests/common/shell.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common/shell.sh"

# doubling FIRST LAST SUFFIX PREFIX... names each prefix at FIRST, 2 * FIRST, ... LAST bytes.
doubling() {
  local prefix bytes
  for prefix in "${@:4}"; do
    for ((bytes = $1; bytes <= $2; bytes *= 2)); do echo "$prefix/bytes:$bytes$3"; done
  done
}

# squares FIRST LAST PREFIX...
squares() {
  local prefix side
  for prefix in "${@:3}"; do
    for ((side = $1; side <= $2; side *= 2)); do echo "$prefix/m:$side/n:$side/k:$side"; done
  done
}

# What --benchmark_filter=all lists for one rank, without /manual_time.
case_names() {
  local mib=$((1 << 20)) gib=$((1 << 30)) type
  doubling 200000000 1600000000 '' stream/{copy,scale,add,triad,dot}/{cuda,host}/{f32,f64}
  doubling $mib $gib '' stream/read/cuda/{f32,f64}
  doubling 16384 $gib '' stream/read/host/{f32,f64}
  doubling $((24 * mib)) $((96 * mib)) '' stream/read/{cuda,host}/{f32,f64}
  squares 1024 16384 gemm/{nn,tn,nt,tt}/cuda/{f64,f32,tf32,f16,bf16} gemm/tn/cuda/{f8,i8}
  squares 256 2048 gemm/{nn,tn,nt,tt}/host/{f64,f32}
  doubling 4096 $gib '' copy/{h2d,d2h,duplex}/cuda/{pinned,pageable} copy/{d2d,peer}/cuda/device
  doubling 4096 $gib '' latency/chase/cuda/u32
  printf '%s\n' latency/{launch,graph,sync}/cuda/none latency/spin/cuda/none/ns:{10000,100000}
  doubling 8 $gib /ranks:1 nccl/{all_reduce,reduce}/cuda/f32/op:sum/place:{out,in} \
    nccl/broadcast/cuda/f32/place:{out,in} nccl/sendrecv/cuda/f32/place:out
  doubling 16 $gib /ranks:1 nccl/reduce_scatter/cuda/f32/op:sum/place:{out,in} \
    nccl/{all_gather,gather,scatter}/cuda/f32/place:{out,in} nccl/alltoall/cuda/f32/place:out
  for type in i8:1 i32:4 f32:4; do
    doubling "${type#*:}" $mib /ranks:1 mpi/bcast/{host,cuda}/"${type%:*}" \
      mpi/{allgather,allgatherv,iallgather,alltoall,alltoallv,gather,scatter}/{host,cuda}/"${type%:*}"/place:{out,in} \
      mpi/{allreduce,iallreduce,reduce,reduce_scatter}/{host,cuda}/"${type%:*}"/op:sum/place:{out,in}
  done
  echo mpi/barrier/host/none/ranks:1
  doubling 1 $((4 * mib)) /ranks:1 mpi/{latency,bw,bibw}/{host,cuda}/i8
}

# has_flags 'COMMAND' FLAG...
has_flags() {
  local command flag
  read -ra command <<<"$1"
  expect_exit 0 "$bin/${command[0]}" "${command[@]:1}" --help
  for flag in "${@:2}"; do expect_text output "(^ +|, ?)--$flag( |$)"; done
}

case $1 in
  CaseNames)
    expect_exit 0 "$bin/assay_bench" --benchmark_list_tests --benchmark_filter=all
    case_names | sed 's,$,/manual_time,' | sort >expected
    (($(wc -l <expected) == 3758)) || fail "release 1.0 has 3758 names"
    lost=$(sed s,/rocm/,/cuda/, output | sort | comm -23 expected -)
    [[ -z $lost ]] || fail "lost: $lost"
    ;;
  Flags)
    has_flags assay_bench version sizes shapes batch types ops root graph registered groups max_rounds \
      soak as sanitizer_mode warmup rank_time percentiles validate seed memory device share_gpu bind \
      telemetry require timeout inject resume \
      benchmark_{filter,list_tests,min_time,min_warmup_time,repetitions,enable_random_interleaving} \
      benchmark_{report_aggregates_only,dry_run,perf_counters,out,out_format,format} \
      benchmark_{display_aggregates_only,time_unit,color,context}
    has_flags 'assay check' baseline ranges threshold require_reference format output
    has_flags 'assay compare' threshold format output
    has_flags 'assay report' baseline ranges threshold require_reference title format output
    has_flags 'assay import' collective ranks type where elements calls format output
    has_flags 'assay triage' strict all vendor_code format output
    has_flags 'assay sanitize' tool skip_libraries timeout log_dir sanitizer sanitizer_flag strict all \
      vendor_code format output
    ;;
  *) fail "no test is named $1" ;;
esac
