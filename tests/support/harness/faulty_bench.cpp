// A benchmark program on the real harness whose workloads misbehave on the last rank.

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <limits>
#include <thread>

#include "support/comm/communicator.h"
#include "support/harness/fixture.h"
#include "support/harness/suite.h"
#include "tests/support/harness/model_family.h"

namespace assay {
namespace {

class Faulty final : public Fixture {
 public:
  explicit Faulty(std::string fault) : fault_(std::move(fault)) {}

  void connect() override { hang_in("connect"); }

  Work prepare() override {
    ++preparations_;
    if (has("needs_gpu")) allocate(gpu(), {1});
    if (has("no_memory")) allocate(host(), {std::uint64_t{1} << 50U});
    if (has("error_in_set_up")) throw std::runtime_error("planted\n\001\xff");
    hang_in("prepare");
    cell_ = static_cast<std::uint32_t*>(allocate(host(), {sizeof *cell_}).front());
    if (fault_ != "no_output") output({&host(), cell_, 1, Constant{DataType::u32, 1}});
    return {.operations_per_launch = has("no_time") ? std::numeric_limits<double>::infinity() : 1,
            .communicates = fault_ == "error_in_collective"};
  }

  void launch() override {
    using std::chrono::milliseconds;
    ++launches_;
    if (has("cold") && launches_ == 1) std::this_thread::sleep_for(milliseconds(300));
    if (has("slow")) std::this_thread::sleep_for(milliseconds(20));
    if (has("error_in_late_launch") && launches_ > 10) throw std::runtime_error("planted");
    if (has("error_in_collective")) throw std::runtime_error("planted");
    if (fault_ == "error_in_collective") communicator().barrier();
    *cell_ = preparations_;  // wrong if the buffers were not kept between repetitions
  }

  std::optional<Mismatch> find_mismatch() override {
    hang_in("check");
    return Fixture::find_mismatch();
  }

 private:
  bool has(const std::string& fault) const {
    return fault_ == fault && communicator().rank() == communicator().size() - 1;
  }

  void hang_in(const std::string& step) const {
    while (has("hang_in_" + step)) std::this_thread::sleep_for(std::chrono::seconds(1));
  }

  std::string fault_;
  std::uint32_t* cell_ = nullptr;
  std::uint32_t preparations_ = 0;
  std::uint64_t launches_ = 0;
};

void add_faults(Catalogue& catalogue) {
  for (const std::string fault :
       {"cold", "slow", "no_memory", "no_time", "needs_gpu", "error_in_set_up",
        "error_in_late_launch", "error_in_collective", "hang_in_connect", "hang_in_prepare",
        "hang_in_check", "healthy", "no_output"}) {
    catalogue.add<Faulty>(
        {"faulty", fault, "host", "u32"},
        {.among_ranks = fault.ends_with("collective") || fault.ends_with("connect")}, fault);
  }
  if (std::getenv("FAULTY_EXTRA_CASE") != nullptr)
    catalogue.add<Faulty>({"faulty", "healthy_too", "host", "u32"}, {}, std::string("healthy"));
}

}  // namespace
}  // namespace assay

// Stands for a launcher that ends this rank while it is still in MPI's shutdown.
// NOLINTNEXTLINE(readability-identifier-naming): MPI's profiling interface
extern "C" int MPI_Finalize() {
  const int status = PMPI_Finalize();
  if (std::getenv("FAULTY_FINALIZE") != nullptr) {
    std::raise(SIGTERM);
    std::this_thread::sleep_for(std::chrono::hours(1));
  }
  return status;
}

int main(int argc, char** argv) {
  if (std::getenv("MODEL_MARKER") != nullptr)
    return assay::run_suite(assay::test::model_suite(), {argv + 1, argv + argc});
  if (std::getenv("FAULTY_EXIT") != nullptr)
    std::atexit([] { std::this_thread::sleep_for(std::chrono::hours(1)); });
  const char* version = std::getenv("FAULTY_VERSION");
  return assay::run_suite({{assay::add_faults}, {{"library", version == nullptr ? "1" : version}}},
                          {argv + 1, argv + argc});
}
