// Any name runs again when it is the filter, with no other flag.

#include "bench/families.h"
#include "support/core/errors.h"
#include "support/core/lists.h"
#include "support/core/text.h"
#include "tests/common/bench.h"

namespace assay::test {
namespace {

using namespace testing;

// Three GPUs with two RDMA ports each on each of two nodes, or the same nodes without GPUs.
Job model_job(bool has_gpus) {
  const std::vector<std::string> hosts{"a", "a", "a", "b", "b", "b"};
  const std::string absence = has_gpus ? "" : "no GPU";
  return {.ranks = 6,
          .hosts = hosts,
          .machines = hosts,
          .machine_cores = std::vector(6, 8),
          .has_peer_gpu = true,
          .ports_per_rank = 2,
          .has_ports_for_jobs = true,
          .no_gpu = absence,
          .no_nccl = absence,
          .no_gpu_mpi = absence,
          .gpu_memory = {80 * kGiB, 79 * kGiB},
          .host_memory = {kGiB, kGiB}};
}

std::vector<Case> plan(const Job& job, const Options& options) {
  Catalogue catalogue(options, job);
  for (const Family family : all_families()) family(catalogue);
  std::vector<Case> cases = catalogue.take();
  std::erase_if(cases, [](const Case& entry) { return !entry.traits.impossible.empty(); });
  return cases;
}

std::vector<std::string> names(const Job& job, const Arguments& flags) {
  return transformed(plan(job, parse_options(flags)), &Case::name);
}

class NamesAsFilters : public TestWithParam<std::tuple<bool, const char*>> {};

TEST_P(NamesAsFilters, EachSelectsItsCaseAlone) {
  const Job job = model_job(std::get<0>(GetParam()));
  const auto flags = split(std::get<1>(GetParam()), ' ');
  const std::vector<Case> cases = plan(job, parse_options({flags.begin(), flags.end()}));
  ASSERT_THAT(cases, Not(IsEmpty()));
  std::set<std::string> kinds;  // one name for each operation and list of keys is enough
  for (const Case& entry : cases) {
    const CaseName name = CaseName::parse(entry.name).value();
    std::string kind = name.family + name.operation + (name.family == "soak" ? name.type : "");
    for (const auto& [key, value] : name.keys) kind += key + (key == "place" ? value : "");
    if ((name.on_gpu() && !job.no_gpu.empty()) || !kinds.insert(kind).second) continue;
    std::vector<Case> again;
    ASSERT_NO_THROW(again = plan(job, parse_options({"--benchmark_filter=" + entry.name})))
        << entry.name;
    ASSERT_THAT(transformed(again, &Case::name), ElementsAre(entry.name));
    EXPECT_NEAR(again[0].traits.soak_seconds, entry.traits.soak_seconds,
                entry.traits.soak_seconds / 100);
    EXPECT_EQ(again[0].traits.pulse_seconds, entry.traits.pulse_seconds);
  }
}

constexpr std::array kOnAnyNode{
    "--benchmark_filter=all --sizes=100003 --shapes=48x32x16 --batch=3 --root=5 --types=f64,u8 "
    "--ops=max",
    "--sizes=37%",
    "--sanitizer_mode",
    "--groups=pairs --sizes=999 --benchmark_filter=all",
    "--preset=checkup",
    "--soak=0.7 --sizes=12345 --shapes=96",
    "--preset=acceptance --soak=100 --benchmark_filter=soak",
    "--soak=7 --rotate --pulse=12.5ms --types=f64 --shapes=80 --sizes=3M"};
INSTANTIATE_TEST_SUITE_P(Any, NamesAsFilters, Combine(Bool(), ValuesIn(kOnAnyNode)));

constexpr std::array kForNccl{
    "--benchmark_filter=nccl --sizes=7777 --graph --register_as=symmetric --cta_policy=2",
    "--benchmark_filter=nccl|overlap --sizes=7777 --registered --network_only --groups=rail",
    "--benchmark_filter=nccl --sizes=7777 --aggregated=4 --blocking=3 --nccl_tests_extras=true",
    "--benchmark_filter=nccl/all_gather --sizes=1 --nccl_tests_extras=true"};
INSTANTIATE_TEST_SUITE_P(Nccl, NamesAsFilters, Combine(Values(true), ValuesIn(kForNccl)));

TEST(NameAsFilter, MayBeShortAnchoredOrAnAggregatesAndGivesWayToFlags) {
  const Job job = model_job(false);
  const std::string start = "stream/triad/host/f32/bytes:100";
  const std::string name = start + "/manual_time";
  for (const std::string& filter : {start, "^" + start + "$", "^" + name + "$", name + "_stddev"})
    EXPECT_THAT(names(job, {"--benchmark_filter=" + filter}), ElementsAre(name)) << filter;
  EXPECT_THAT(names(job, {"--benchmark_filter=" + start, "--sizes=1000"}),
              ElementsAre(start + "0/manual_time"));
  EXPECT_THAT(names(job, {"--benchmark_filter=^mpi/barrier|" + start}), SizeIs(1));
  EXPECT_THAT([&] { names(job, {"--benchmark_filter=mpi/barrier/host/none/ranks:4"}); },
              ThrowsMessage<UsageError>(HasSubstr("needs a job of 4 ranks")));
}

TEST(NameAsFilter, TheStartOfANameSelectsWhatItDoesAsAnExpression) {
  const Job job = model_job(true);
  for (const std::string start :
       {"nccl/all_reduce/cuda/f32/op:sum/place:in", "nccl/broadcast/cuda/f32/place:out",
        "gemm/tn/cuda/bf16/m:8192", "stream/triad/cuda/f32/bytes:", "rdma/write/host/u8"}) {
    EXPECT_EQ(names(job, {"--benchmark_filter=" + start}),
              names(job, {"--benchmark_filter=" + start + ".*"}));
  }
}

class RunAgain : public BenchTest {};

TEST_F(RunAgain, TheNamesOfARealResult) {
  const Result first =
      passing(2, {"--benchmark_filter=(stream/dot|gemm/nt|mpi/gather)/host/f32", "--sizes=1001",
                  "--shapes=3x5x7", "--batch=2", "--root=1", "--benchmark_repetitions=2"});
  for (const char* part : {"dot", "gemm", "gather"}) {
    const std::string name = row_named(first, part).run_name;
    EXPECT_THAT(row_names(passing(2, {"--benchmark_filter=" + name + "_mean"})), ElementsAre(name));
  }
}

}  // namespace
}  // namespace assay::test
