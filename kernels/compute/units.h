#pragma once

#include <array>
#include <string_view>

#include "support/core/numeric/data_type.h"

namespace assay::compute {

enum class UnitKind {
  fma,
  integer,
  modulo,
  special,
  tensor,
  mma_sync,
  convert,
  bits,
  uniform,
  shuffle,
  shared,  // the rates from here on are of bytes
  registers,
  l1,
  shared_atomic,
  matrix,
  cluster,
  tma,
  local,  // whose stores pass through the L1 to the L2
  fetch_add,
  atomic,
  scatter
};

// One part of an SM, in one type: the case compute/NAME/WHERE/TYPE.
struct Unit {
  std::string_view name;
  UnitKind kind;
  DataType type;
  double size;   // about what an H100's SM does in a cycle, which makes a launch last a millisecond
  bool is_main;  // in the default run

  constexpr bool on_host() const {
    return kind == UnitKind::integer || kind == UnitKind::modulo ||
           (kind == UnitKind::fma && type != DataType::f16);
  }
  constexpr bool on_tensor_cores() const {
    return kind == UnitKind::tensor || kind == UnitKind::mma_sync;
  }
  constexpr bool counts_bytes() const { return kind >= UnitKind::shared; }
  constexpr bool transfers() const { return kind >= UnitKind::matrix && kind <= UnitKind::tma; }
  constexpr bool leaves_the_sm() const { return kind >= UnitKind::cluster; }
};

// `tensor` is the fastest instruction that the GPU has, and `mma_sync` always that one.
// They run in this order. Lighter units lie between the `tensor` ones, because the prolog has no
// time to rest, and several in a row make the GPU lower its clock for the last by up to 9%.
// clang-format off
inline constexpr std::array<Unit, 33> kUnits{{
    {"fma",           UnitKind::fma,           DataType::f32,  256,  true},
    {"fma",           UnitKind::fma,           DataType::f64,  128,  true},
    {"tensor",        UnitKind::tensor,        DataType::f64,  256,  false},
    {"tensor",        UnitKind::tensor,        DataType::bf16, 4096, true},
    {"fma",           UnitKind::fma,           DataType::f16,  512,  false},
    {"integer",       UnitKind::integer,       DataType::u32,  144,  true},
    {"modulo",        UnitKind::modulo,        DataType::u32,  2,    false},
    {"tensor",        UnitKind::tensor,        DataType::tf32, 2048, false},
    {"modulo",        UnitKind::modulo,        DataType::u64,  0.4,  false},
    {"special",       UnitKind::special,       DataType::f32,  8,    false},
    {"tensor",        UnitKind::tensor,        DataType::f16,  4096, false},
    {"shared",        UnitKind::shared,        DataType::u32,  112,  true},
    {"l1",            UnitKind::l1,            DataType::u32,  64,   false},
    {"shared_atomic", UnitKind::shared_atomic, DataType::u32,  16,   false},
    {"tensor",        UnitKind::tensor,        DataType::f8,   8192, true},
    {"atomic",        UnitKind::atomic,        DataType::u32,  0.5,  false},
    {"scatter",       UnitKind::scatter,       DataType::u32,  1,    false},
    {"tensor",        UnitKind::tensor,        DataType::i8,   8192, false},
    {"convert",       UnitKind::convert,       DataType::f32,  12,   false},
    {"bits",          UnitKind::bits,          DataType::u32,  8,    false},
    {"uniform",       UnitKind::uniform,       DataType::u32,  24,   false},
    {"shuffle",       UnitKind::shuffle,       DataType::u32,  8,    false},
    {"registers",     UnitKind::registers,     DataType::u32,  112,  false},
    {"local",         UnitKind::local,         DataType::u32,  4,    false},
    {"matrix",        UnitKind::matrix,        DataType::u32,  16,   false},
    {"cluster",       UnitKind::cluster,       DataType::u32,  4,    false},
    {"tma",           UnitKind::tma,           DataType::u32,  8,    false},
    {"fetch_add",     UnitKind::fetch_add,     DataType::u32,  2,    false},
    {"mma_sync",      UnitKind::mma_sync,      DataType::tf32, 1024, false},
    {"mma_sync",      UnitKind::mma_sync,      DataType::f16,  2048, false},
    {"mma_sync",      UnitKind::mma_sync,      DataType::bf16, 2048, false},
    {"mma_sync",      UnitKind::mma_sync,      DataType::f8,   2048, false},
    {"mma_sync",      UnitKind::mma_sync,      DataType::i8,   4096, false},
}};
// clang-format on

// Null if there is none.
constexpr const Unit* find_unit(std::string_view name, DataType type) {
  for (const Unit& unit : kUnits) {
    if (unit.name == name && unit.type == type) return &unit;
  }
  return nullptr;
}

}  // namespace assay::compute
