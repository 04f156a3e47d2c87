# shellcheck shell=bash
# Shared by tools/run, tools/test and .ci/run: gets what is missing, then builds.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${ASSAY_BUILD_DIR:-$ROOT/build}

# More than there are cores, since most tests wait: for a launcher, a time-out or another rank.
# shellcheck disable=SC2034 # for the scripts that source this
TEST_JOBS=$(($(nproc) + 2))

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

refuse() {
  say "$1"
  exit 2
}

has_program() { command -v "$1" >/dev/null; }

has_header() { printf '#include <%s>\n' "$1" | "${CXX:-c++}" -std=c++20 -E -x c++ - >/dev/null 2>&1; }

has_module() { pkg-config --exists "$1" 2>/dev/null; }

# Asks what works rather than what dpkg knows, so that modules and hand-made installs count.
is_present() {
  case $1 in
    g++) has_program "${CXX:-c++}" ;;
    make) has_program make || has_program ninja ;;
    openmpi-bin) has_program mpirun ;;
    libopenmpi-dev) has_program mpicxx && mpicxx -E -x c++ - <<<'#include <mpi.h>' >/dev/null 2>&1 ;;
    libbenchmark-dev) has_header benchmark/benchmark.h ;;
    nlohmann-json3-dev) has_header nlohmann/json_fwd.hpp ;;
    libcli11-dev) has_header CLI/Version.hpp ;;
    libfmt-dev) has_header fmt/core.h ;;
    libgtest-dev) has_header gtest/gtest.h ;;
    libgmock-dev) has_header gmock/gmock.h ;;
    libhwloc-dev) has_module hwloc ;;
    libopenblas-dev) has_module openblas ;;
    cmake | pkg-config) has_program "$1" ;;
    *) [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]] ;;
  esac
}

# shellcheck disable=SC2034 # for the scripts that source this
BUILD_PACKAGES=(g++ make cmake pkg-config openmpi-bin libopenmpi-dev libbenchmark-dev
  nlohmann-json3-dev libcli11-dev libfmt-dev libhwloc-dev libopenblas-dev
  libgtest-dev libgmock-dev)

# shellcheck disable=SC2034
CLANG_PACKAGES=(clang-22 libclang-rt-22-dev libomp-22-dev)

conda_tool() { command -v micromamba || command -v mamba || command -v conda; }

# create_environment PREFIX
create_environment() {
  local tool
  tool=$(conda_tool)
  say "creating a conda-forge environment in $1"
  if [[ ${tool##*/} == conda ]]; then
    "$tool" env create --quiet --prefix "$1" --file "$ROOT/environment.yml" >&2
  else
    "$tool" create --yes --quiet --prefix "$1" --file "$ROOT/environment.yml" >&2
  fi
}

# enter_environment PREFIX
enter_environment() {
  export PATH=$1/bin:$PATH CMAKE_PREFIX_PATH=$1 PKG_CONFIG_PATH=$1/lib/pkgconfig
  export CC=$1/bin/gcc CXX=$1/bin/g++ CUDAHOSTCXX=$1/bin/g++
}

# install_missing PACKAGE...
install_missing() {
  local package missing=() as_root=()
  if [[ -x $BUILD/env/bin/cmake ]]; then
    enter_environment "$BUILD/env"
    return
  fi
  for package; do is_present "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo -n)
  if has_program apt-get && "${as_root[@]}" true 2>/dev/null; then
    say "installing with apt-get: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
  elif conda_tool >/dev/null; then
    say "missing, with no means to install them for the system: ${missing[*]}"
    create_environment "$BUILD/env"
    enter_environment "$BUILD/env"
  else
    say "some packages are missing. Install micromamba, or have an administrator run:"
    say "  apt-get install ${missing[*]}"
    return 3
  fi
}

# build TARGET...
build() {
  local first_time=() flags
  read -ra flags <<<"${ASSAY_CMAKE_FLAGS:-}"
  if [[ ! -e $BUILD/CMakeCache.txt ]] && has_program ninja; then first_time=(-G Ninja); fi
  # With few cores, whole targets compile sooner than batches that each parse the same headers.
  if [[ ! -e $BUILD/CMakeCache.txt ]] && (($(nproc) <= 4)); then
    first_time+=(-DCMAKE_UNITY_BUILD_BATCH_SIZE=0)
  fi
  cmake -S "$ROOT" -B "$BUILD" "${first_time[@]}" "${flags[@]}" >&2
  cmake --build "$BUILD" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@" >&2
}
