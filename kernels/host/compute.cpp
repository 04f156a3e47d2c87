#include <omp.h>

#include "kernels/compute/reference.h"
#include "kernels/compute/unit_code.h"

namespace assay::compute {
namespace {

// A thread of the host stands for an SM. It keeps enough values to fill its vector units.
template <class Step, int Width>
using HostChain = ChainTag<RegisterChain<Step, Width, 16, 1>>;

template <class Visitor>
auto visit_host_chain(const Unit& unit, Visitor visit) {
  const bool wide = size_of(unit.type) == 8;
  if (unit.kind == UnitKind::integer) return visit(HostChain<MultiplyAddStep, 256>{});
  if (unit.kind == UnitKind::modulo) {
    return wide ? visit(HostChain<ModuloStep<std::uint64_t>, 4>{})
                : visit(HostChain<ModuloStep<std::uint32_t>, 4>{});
  }
  return wide ? visit(HostChain<FmaStep<NativeFloat<double>>, 128>{})
              : visit(HostChain<FmaStep<NativeFloat<float>>, 256>{});
}

#ifdef __x86_64__
template <class Chain>
[[gnu::target("avx512f"), gnu::flatten]] std::uint32_t run_avx512(const Launch& launch,
                                                                  bool is_faulty) {
  return replay<Chain>(launch, is_faulty);
}

template <class Chain>
[[gnu::target("avx2,fma"), gnu::flatten]] std::uint32_t run_avx2(const Launch& launch,
                                                                 bool is_faulty) {
  return replay<Chain>(launch, is_faulty);
}
#endif

template <class Chain>
std::uint32_t run_widest(const Launch& launch, bool is_faulty) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return run_avx512<Chain>(launch, is_faulty);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return run_avx2<Chain>(launch, is_faulty);
#endif
  return replay<Chain>(launch, is_faulty);
}

template <class Chain>
void launch_on_host(const Launch& launch, int blocks) {
#pragma omp parallel for schedule(static, 1) num_threads(blocks)
  for (int block = 0; block < blocks; ++block) {
    const int thread = omp_get_thread_num();
    const std::uint32_t signature = run_widest<Chain>(launch, thread == launch.fault.sm);
    SmRecord& record = launch.records[thread];
    ++record.blocks;
    record.highest_signature = std::max(record.highest_signature, signature);
    record.lowest_signature_inverted = std::max(record.lowest_signature_inverted, ~signature);
  }
}

}  // namespace

UnitCode code_on_host(const Unit& unit) {
  return visit_host_chain(unit, [](auto tag) {
    using Chain = typename decltype(tag)::Chain;
    return UnitCode{.launch = launch_on_host<Chain>,
                    .blocks = std::min(omp_get_max_threads(), kUnknownSm),
                    .threads = 1,
                    .work_per_trip = Chain::work(0)};
  });
}

std::optional<std::uint32_t> reference_signature(const Unit& unit, const UnitCode& code,
                                                 bool on_gpu, const Launch& launch) {
  if (unit.kind == UnitKind::special) return std::nullopt;
  if (unit.on_tensor_cores()) {
    return visit_tensor_type(unit.type, [&](auto type) {
      return TensorReference<decltype(type)::value>::signature(launch, code.panels, code.threads);
    });
  }
  if (unit.transfers()) return replay<HandOverChain>(launch);
  const auto follow = [&](auto tag) { return replay<typename decltype(tag)::Chain>(launch); };
  return on_gpu ? visit_gpu_chain<EmulatedHalves>(unit, follow) : visit_host_chain(unit, follow);
}

}  // namespace assay::compute
