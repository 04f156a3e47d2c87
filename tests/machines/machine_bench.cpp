// The real harness on a machine's model GPUs, with cases that have the real names and given rates:
//
//   MACHINE_GPU=NAME  MACHINE_BUS_IDS=ID,ID  MACHINE_RATES=copy=55,triad=3000  [MACHINE_C2C=1]
//
// While a case runs, the files under $MACHINE_DURING replace those of $ASSAY_SYSTEM_ROOT.

#include <cstdlib>
#include <filesystem>

#include "support/comm/communicator.h"
#include "support/core/text.h"
#include "support/device/sysfs.h"
#include "support/harness/fixture.h"
#include "support/harness/suite.h"
#include "tests/support/harness/model_gpu.h"

namespace assay::test {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

class AtRate final : public Fixture {
 public:
  AtRate(CaseName name, double gbps) : name_(std::move(name)), gbps_(gbps) {}

  Work prepare() override {
    using std::filesystem::copy_options;
    if (communicator().rank() == 0) {
      std::filesystem::copy(variable("MACHINE_DURING"), sysfs::root(),
                            copy_options::recursive | copy_options::overwrite_existing);
    }
    cell_ = static_cast<std::uint32_t*>(allocate(gpu(), {sizeof *cell_}).front());
    output({&host(), cell_, 1, Constant{DataType::u32, 1}});
    const bool is_collective = name_.family == "nccl";
    Work work{.timed_on = &gpu(),
              .amount = {.bytes = static_cast<double>(name_.bytes()),
                         .is_collective = is_collective,
                         .bus_factor = is_collective ? 1.0 : 0.0},
              .communicates = is_collective};
    if (name_.family == "copy" && resources().gpu_limits.contains("host_link_GBps"))
      work.amount.peak = resources().gpu_limits.at("host_link_GBps");
    return work;
  }

  void launch() override {
    model_state().clock_ns += static_cast<double>(name_.bytes()) / gbps_;
    *cell_ = 1;
  }

 private:
  CaseName name_;
  double gbps_;
  std::uint32_t* cell_ = nullptr;
};

void add_cases_at_rates(Catalogue& catalogue) {
  const std::map<std::string_view, std::pair<const char*, Component>> known{
      {"copy", {"copy/h2d/cuda/pinned", Component::host_link}},
      {"triad", {"stream/triad/cuda/f64", Component::memory}},
      {"all_reduce", {"nccl/all_reduce/cuda/f32/op:sum", Component::gpu_links}},
      {"network", {"nccl/all_reduce/cuda/f32/op:sum/via:network", Component::network}}};
  const std::string rates = variable("MACHINE_RATES");
  for (const std::string_view rate : split(rates, ',')) {
    const auto [start, component] = known.at(split(rate, '=').front());
    const CaseName name =
        CaseName::parse(std::string(start) + "/bytes:4294967296/manual_time").value();
    const bool among_ranks = name.family == "nccl";
    catalogue.add<AtRate>(name,
                          {.quick = true,
                           .among_ranks = among_ranks,
                           .description = Description{among_ranks ? Scope::job : Scope::device,
                                                      component, Steadiness::variable},
                           .presets = {Preset::prolog}},
                          name, parse_number<double>(split(rate, '=').back()).value());
  }
}

std::unique_ptr<Gpu> find_machine_gpu(std::optional<int> /*ordinal*/, int local_rank) {
  const std::string list = variable("MACHINE_BUS_IDS");
  const auto bus_ids = split(list, ',');
  return std::make_unique<ModelGpu>(GpuInfo{.ordinal = local_rank,
                                            .visible = static_cast<int>(bus_ids.size()),
                                            .name = variable("MACHINE_GPU"),
                                            .uuid = "GPU-" + std::to_string(local_rank),
                                            .bus_id = std::string(bus_ids.at(local_rank)),
                                            .ecc = true,
                                            .over_pcie = variable("MACHINE_C2C") != "1",
                                            .memory_bytes = std::uint64_t{80} << 30U});
}

}  // namespace
}  // namespace assay::test

int main(int argc, char** argv) {
  return assay::run_suite(
      {.families = {assay::test::add_cases_at_rates}, .find_gpu = assay::test::find_machine_gpu},
      {argv + 1, argv + argc});
}
