#pragma once

#include <functional>
#include <optional>
#include <stdexcept>

#include "kernels/compute/scalar_steps.h"
#include "kernels/compute/thread_chains.h"
#include "kernels/compute/units.h"
#include "kernels/on_gpu.h"

// From a unit to its code.
namespace assay::compute {

struct UnitCode {
  std::function<void(const Launch&, int blocks)> launch;
  int blocks = 0;  // one for each SM, or for each of the host's threads
  std::uint32_t threads = 0;
  std::uint32_t shared_words = 0;
  double work_per_trip = 0;  // of a block: operations, or bytes
  double capacity_pct = 0;   // of the storage that it tests, if it fills one
  bool uses_workspace = false;
  bool can_reach_peak = true;
  std::string_view instruction;  // of the tensor cores
  int panels = 0;                // of their B
};

// These throw Unavailable if the GPU or the build lacks the unit.
ASSAY_ON_GPU UnitCode code_on_gpu(Gpu& gpu, const Unit& unit);
UnitCode tensor_code_on_gpu(Gpu& gpu, const Unit& unit);
UnitCode transfer_code_on_gpu(Gpu& gpu, const Unit& unit);

UnitCode code_on_host(const Unit& unit);

// What an exact launch of one trip must give. Empty for special functions, whose last bits no
// standard fixes.
std::optional<std::uint32_t> reference_signature(const Unit& unit, const UnitCode& code,
                                                 bool on_gpu, const Launch& launch);

template <class Of>
struct ChainTag {
  using Chain = Of;
};

// The chain that a GPU runs for any unit but NVIDIA's own and special functions. An FMA trip is
// long, because the loop's own instructions take issue slots.
template <class Halves, class Visitor>
auto visit_gpu_chain(const Unit& unit, Visitor visit) {
  const bool wide = size_of(unit.type) == 8;
  switch (unit.kind) {
    case UnitKind::fma:
      // Two pipes take f16. With fewer values or more steps, the compiler does not alternate them.
      if (unit.type == DataType::f16)
        return visit(ChainTag<RegisterChain<FmaStep<Halves>, 16, 2, 1024>>{});
      if (wide) return visit(ChainTag<RegisterChain<FmaStep<NativeFloat<double>>, 4, 32, 1024>>{});
      return visit(ChainTag<RegisterChain<FmaStep<NativeFloat<float>>, 2, 128, 1024>>{});
    case UnitKind::integer:
      return visit(ChainTag<RegisterChain<MultiplyAddStep, 4, 32, 512>>{});
    case UnitKind::modulo:
      if (wide) return visit(ChainTag<RegisterChain<ModuloStep<std::uint64_t>, 2, 2, 1024>>{});
      return visit(ChainTag<RegisterChain<ModuloStep<std::uint32_t>, 2, 2, 1024>>{});
    case UnitKind::convert:
      return visit(ChainTag<RegisterChain<ConvertStep, 2, 2, 1024>>{});
    case UnitKind::bits:
      return visit(ChainTag<RegisterChain<BitsStep, 1, 2, 1024>>{});
    case UnitKind::uniform:
      return visit(ChainTag<UniformChain>{});
    case UnitKind::shuffle:
      return visit(ChainTag<ShuffleChain>{});
    case UnitKind::registers:
      return visit(ChainTag<RegisterFileChain>{});
    case UnitKind::local:
      return visit(ChainTag<LocalChain>{});
    case UnitKind::fetch_add:
      return visit(ChainTag<FetchAddChain>{});
    case UnitKind::shared:
      return visit(ChainTag<SharedChain>{});
    case UnitKind::l1:
      return visit(ChainTag<L1Chain>{});
    case UnitKind::shared_atomic:
      return visit(ChainTag<AtomicChain<Memory::shared>>{});
    case UnitKind::atomic:
      return visit(ChainTag<AtomicChain<Memory::global>>{});
    case UnitKind::scatter:
      return visit(ChainTag<ScatterChain>{});
    default:
      throw std::logic_error("this unit has no portable chain");
  }
}

template <DataType Type>
using TypeTag = std::integral_constant<DataType, Type>;

template <class Visitor>
auto visit_tensor_type(DataType type, Visitor visit) {
  switch (type) {  // clang-format off
    case DataType::f64:  return visit(TypeTag<DataType::f64>{});
    case DataType::tf32: return visit(TypeTag<DataType::tf32>{});
    case DataType::f16:  return visit(TypeTag<DataType::f16>{});
    case DataType::bf16: return visit(TypeTag<DataType::bf16>{});
    case DataType::f8:   return visit(TypeTag<DataType::f8>{});
    case DataType::i8:   return visit(TypeTag<DataType::i8>{});
    default:             throw std::logic_error("the tensor cores do not take this type");
  }  // clang-format on
}

}  // namespace assay::compute
