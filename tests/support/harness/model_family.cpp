#include "tests/support/harness/model_family.h"

#include <cstdlib>
#include <fstream>
#include <set>
#include <thread>

#include "support/comm/communicator.h"
#include "support/core/collectives/link_matrix.h"
#include "support/core/errors.h"
#include "support/harness/fixture.h"
#include "tests/support/harness/model_gpu.h"

namespace assay::test {
namespace {

// The stand-in NVML is told to report an error or a process once this file exists.
void write_marker() {
  if (const char* marker = std::getenv("MODEL_MARKER")) std::ofstream(marker).flush();
}

// MODEL_FATES has a letter for each fixture that the last rank prepares: s is slow, w is wrong,
// u is unavailable, p opens a peer, and n is slow beside a new process.
char next_fate(const Communicator& ranks) {
  static std::size_t prepared = 0;
  const char* fates = std::getenv("MODEL_FATES");
  const bool has_one = fates != nullptr && prepared < std::string_view(fates).size();
  return has_one && ranks.rank() == ranks.size() - 1 ? fates[prepared++] : '-';
}

// Writes `bytes` at 100 GB/s.
class Modelled final : public Fixture {
 public:
  explicit Modelled(const CaseName& name) : kind_(name.operation), bytes_(name.bytes()) {}

  Work prepare() override {
    fate_ = next_fate(communicator());
    if (fate_ == 'u') throw Unavailable("its memory is taken");
    if (fate_ == 'p') keep(gpu().allocate_on_peer(1));
    if (fate_ == 'p' || fate_ == 'n') write_marker();
    if (fate_ == 'n') fate_ = 's';
    cell_ = static_cast<std::uint32_t*>(allocate(gpu(), {sizeof *cell_}).front());
    output({&host(), cell_, 1, Constant{DataType::u32, 6}});
    const bool together = kind_ == "together";
    return {.timed_on = &gpu(),
            .amount = {.bytes = static_cast<double>(bytes_), .flops = 1e9, .peak = 125},
            .communicates = together || kind_ == "collective",
            .candidates = together ? 3U : 0U,
            .details = kind_ == "links" ? Attributes{{kPairsDetail, kPairsInTurn}} : Attributes{}};
  }

  bool begin_turn(int partner) override {
    partners_.insert(partner);
    return true;
  }

  void launch() override {
    // Ranks that work together disagree on the time, and count each other's launches.
    const int pace = kind_ == "together" ? 1 + 20 * communicator().rank() : 1;
    model_state().clock_ns += (fate_ == 's' ? 2 : 1) * pace * static_cast<double>(bytes_) / 100;
    held_launches_ += model_state().held ? 1 : 0;
    *cell_ = fate_ == 'w' ? 7 : 6;
    if (kind_ == "waits") gpu().synchronize();
    if (kind_ == "sleeps") std::this_thread::sleep_for(std::chrono::milliseconds(1));
    ++launches_;
    if (kind_ == "together" && communicator().maximum({launches_}).front() != launches_)
      throw std::runtime_error("the ranks are out of step");
    if (kind_ != "ecc_in_launch") return;
    write_marker();
    throw std::runtime_error("uncorrectable ECC error encountered");
  }

  std::optional<Mismatch> find_mismatch() override {
    if (kind_ == "ecc_in_check") write_marker();
    if (kind_ == "links" && std::ssize(partners_) < communicator().size() - 1)
      return Mismatch{"a partner's data never arrived"};
    return Fixture::find_mismatch();
  }

  Metrics counters() override {
    return {{"held_launches", held_launches_},
            {"own_rank", communicator().rank()},
            {"ranks_in_memory", resources().ranks_in_memory}};
  }

 private:
  std::string kind_;
  char fate_ = '-';
  std::uint64_t bytes_;
  std::uint32_t* cell_ = nullptr;
  std::set<int> partners_;
  double launches_ = 0;
  double held_launches_ = 0;
};

void add_modelled(Catalogue& catalogue) {
  const double soak_seconds = catalogue.options().selection.soak_seconds;
  catalogue.declare<Modelled>(
      {.name = {.family = "model", .where = "cuda", .type = "u32"},
       .description = {Scope::device, Component::memory, Steadiness::steady},
       .axes = {{"operation", AxisValues{"waits",
                                         "fill",
                                         {"heats", std::getenv("MODEL_HEATS") != nullptr},
                                         {"sleeps", false},
                                         {"together", false},
                                         {"collective", false},
                                         {"links", false},
                                         {"ecc_in_check", false},
                                         {"ecc_in_launch", false}}},
                catalogue.size_axis({.all = {1'000'000}, .usual = {1'000'000}})},
       .adjust = [=](const CaseName& name, CaseTraits& traits) {
         traits.among_ranks = name.operation == "together" || name.operation == "collective";
         if (name.operation == "together") traits.soak_seconds = soak_seconds;
         if (name.operation == "fill") traits.soak_role = SoakRole::turn_and_pulse;
         if (name.operation == "fill") traits.presets.push_back(Preset::prolog);
         if (name.operation == "heats") traits.soak_role = SoakRole::heat;
         if (name.operation == "waits") traits.soak_role = SoakRole::turn;
         if (name.operation != "links") return;
         traits.among_ranks = true;
         traits.turns = Turns::each_pair;
         traits.description = {Scope::link, Component::gpu_links, Steadiness::variable};
       }});
}

std::unique_ptr<Gpu> find_model_gpu(std::optional<int> ordinal, int local_rank) {
  const char* gpus = std::getenv("MODEL_GPUS");
  const int own = ordinal.value_or(gpus == nullptr ? local_rank : local_rank % std::stoi(gpus));
  return std::make_unique<ModelGpu>(own, std::getenv("MODEL_MIG") == nullptr ? own : 0);
}

}  // namespace

Suite model_suite() { return {.families = {add_modelled}, .find_gpu = find_model_gpu}; }

}  // namespace assay::test
