#include <csignal>
#include <filesystem>
#include <random>
#include <set>
#include <thread>

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/common/bench.h"
#include "tests/common/fake_sysfs.h"

namespace assay::test {
namespace {

using namespace testing;

class Interruption : public BenchTest {
 protected:
  // The third case would last for hours.
  Arguments endless() const {
    return {"--benchmark_filter=mpi/allreduce/host/f32.*out", "--sizes=4,8,12",
            "--inject=hang:0:bytes:12"};
  }

  void wait_for_rows(std::size_t rows) const {
    // The file is there before MPI starts, and has a plan once all ranks have met.
    ASSERT_TRUE(eventually([&] {
      return std::filesystem::exists(file) && result().planned && result().rows.size() >= rows;
    }));
  }
};

TEST_F(Interruption, ASignalIsExit3AndKeepsTheFinishedCases) {
  for (const int signal : {SIGINT, SIGTERM}) {
    std::filesystem::remove(file);
    Process job(command(1, endless()), variables);
    wait_for_rows(2);
    EXPECT_FALSE(result().complete);
    kill(job.pid(), signal);
    EXPECT_THAT(job.wait(), ExitsWith(3));
    EXPECT_FALSE(result().complete);
    EXPECT_EQ(result().rows.size(), 2U);
    EXPECT_THAT(result().stopped, HasSubstr(signal == SIGINT ? "SIGINT" : "SIGTERM"));
  }
}

TEST_F(Interruption, AStoppedRankIsNamedAndDoesNotOutliveTheJob) {
  for (const int rank : {0, 2}) {
    std::filesystem::remove(file);
    Process job(
        command(3, {"--benchmark_filter=barrier", "--benchmark_min_time=1h", short_timeout()}),
        variables);
    wait_for_rows(0);
    signal_rank(job, rank, SIGSTOP);
    const Finished finished = job.wait();
    EXPECT_THAT(finished, ExitsWith(3));
    EXPECT_THAT(finished.err, HasSubstr("rank " + std::to_string(rank) + " did not arrive"));
    EXPECT_TRUE(eventually([&] { return job.living().empty(); }));
  }
}

class LostPort : public Interruption {
 protected:
  LostPort() {
    for (const char* adapter : {"ib0", "ib1"}) node.add_port(adapter);
    node.add_port("spare", "1: DOWN");
    variables["ASSAY_SYSTEM_ROOT"] = node.root();
  }

  void expect_named(const Finished& finished) const {
    EXPECT_THAT(finished, ExitsWith(3));
    for (const std::string& text : {finished.err, result().stopped})
      EXPECT_THAT(text, HasSubstr(", ib1:1 went down during the run"));
    const Finished checked = run_assay({"check", file});
    EXPECT_THAT(checked, ExitsWith(1));
    EXPECT_THAT(checked.out, AllOf(HasSubstr("RDMA port down"), HasSubstr("port ib1:1"),
                                   Not(HasSubstr("ib0")), Not(HasSubstr("spare"))));
  }

  FakeSysfs node;
  std::string state = "sys/class/infiniband/ib1/ports/1/state";
};

TEST_F(LostPort, IsNamedByATimeOutInACaseThatUsesNoPort) {
  Process job(command(2, endless() + Arguments{short_timeout()}), variables);
  wait_for_rows(0);
  node.write(state, "1: DOWN");
  expect_named(job.wait());
  EXPECT_THAT(result().rows, SizeIs(2));
}

TEST_F(LostPort, IsNamedWhenASchedulerEndsTheJobThoughItsAdapterHasGone) {
  Process job(command(1, endless()), variables);
  wait_for_rows(2);
  std::filesystem::remove_all(node.root() + "/sys/class/infiniband/ib1");
  kill(job.pid(), SIGTERM);
  expect_named(job.wait());
}

TEST_F(LostPort, IsNamedByAHangDuringStartUp) {
  const std::string uptime = node.root() + "/proc/uptime";
  node.add_pci_device("0000:18:00.0", "nvme", "0x144d", "0x010802");
  std::filesystem::create_directory(node.root() + "/proc");
  ASSERT_EQ(mkfifo(uptime.c_str(), 0600), 0);
  Process job(command(1, endless()), variables);
  int pipe = -1;  // it opens once the job waits at the other end
  ASSERT_TRUE(
      eventually([&] { return (pipe = open(uptime.c_str(), O_WRONLY | O_NONBLOCK)) >= 0; }));
  node.write(state, "1: DOWN");
  kill(job.pid(), SIGTERM);
  expect_named(job.wait());
  close(pipe);
  EXPECT_THAT(result().stopped, StartsWith("the run did not start"));
}

TEST_F(LostPort, AnAdapterThatNeverAnswersNeitherStopsTheWatchdogNorIsBlamed) {
  Process job(command(1, endless()), variables);
  wait_for_rows(2);
  const std::string path = node.root() + "/" + state;
  std::filesystem::remove(path);
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  kill(job.pid(), SIGTERM);
  EXPECT_THAT(job.wait(), ExitsWith(3));
  EXPECT_THAT(result().stopped, AllOf(HasSubstr("SIGTERM"), Not(HasSubstr("went down"))));
  EXPECT_THAT(run_assay({"check", file}), ExitsWith(3));
}

TEST_F(Interruption, AFullDiskIsExit3AndLeavesAValidFile) {
  const Arguments limited{"prlimit", "--fsize=20000"};
  const Arguments flags{"--benchmark_filter=stream/copy/host/f32", "--sizes=4:400:+4",
                        "--benchmark_format=csv"};
  variables["PMIX_MCA_gds"] = "hash";  // its shared-memory store is a file too
  const Finished finished = run(limited + command(1, flags), variables);
  EXPECT_THAT(finished, ExitsWith(3));
  EXPECT_THAT(finished.err, HasSubstr("cannot write"));
  EXPECT_FALSE(result().complete);
  EXPECT_THAT(result().rows, SizeIs(AllOf(Gt(5), Lt(100))));
  EXPECT_THAT(bench(2, flags + Arguments{"--benchmark_out=/dev/full"}), ExitsWith(3));
  EXPECT_EQ(passing(1, flags + Arguments{"--resume"}).rows.size(), 100U);
}

TEST_F(Interruption, ResumingRepeatsNothingAndRemembersWrongData) {
  const Arguments flags{"--benchmark_filter=stream/copy/host/f32", "--sizes=4,8,12,16", "--resume"};
  EXPECT_THAT(bench(2, flags + Arguments{"--inject=hang:1:bytes:8", short_timeout()}),
              ExitsWith(3));
  const double first = result().rows.at(0).time_ns;
  EXPECT_THAT(bench(2, flags + Arguments{"--inject=wrong:1:bytes:12"}), ExitsWith(1));
  EXPECT_THAT(bench(2, flags), ExitsWith(1));
  const Result all = result();
  EXPECT_TRUE(all.complete);
  EXPECT_EQ(all.rows.at(0).time_ns, first);
  EXPECT_EQ(all.rows.size(), 3U);
  EXPECT_THAT(all.failures, ElementsAre(Field(&Failure::reason, HasSubstr("rank 1 did not arrive")),
                                        Field(&Failure::name, HasSubstr("bytes:12"))));
  EXPECT_THAT(all.drill, Not(IsEmpty()));
}

TEST_F(Interruption, AHangThatWasResumedPastStaysAHang) {
  const Arguments flags{"--benchmark_filter=stream/copy/host/f32", "--sizes=4,8", "--resume"};
  EXPECT_THAT(bench(1, flags + Arguments{"--inject=hang:0:bytes:8", short_timeout()}),
              ExitsWith(3));
  EXPECT_THAT(bench(1, flags), ExitsWith(3));
  EXPECT_THAT(result().rows, SizeIs(2));
  const Finished check = run_assay({"check", file});
  EXPECT_THAT(check, ExitsWith(3));
  EXPECT_THAT(check.out, HasSubstr("hung in stream/copy/host/f32/bytes:8"));
}

TEST_F(Interruption, ResumingAnotherConfigurationSaysWhatDiffers) {
  passing(1, {"--benchmark_filter=barrier"});
  const std::string before = read_file(file);
  const auto refusal = [&](int ranks, const Arguments& flags) {
    const Finished finished =
        bench(ranks, Arguments{"--benchmark_filter=barrier", "--resume"} + flags);
    EXPECT_THAT(finished, ExitsWith(2));
    return finished.err;
  };
  EXPECT_THAT(refusal(1, {"--validate=false"}),
              HasSubstr("validate is 'false' here, but 'true' in the file"));
  EXPECT_THAT(refusal(2, {}), HasSubstr("the rank count is '2' here, but '1' in the file"));
  variables["NCCL_ALGO"] = "Tree";
  EXPECT_THAT(refusal(1, {}), HasSubstr("NCCL_ALGO"));
  EXPECT_EQ(read_file(file), before);
}

TEST_F(Interruption, ResumingOnFewerThreadsIsRefused) {
  const Arguments flags{"--benchmark_filter=barrier", "--resume"};
  if (passing(1, flags).ranks.at(0).facts.at("binding").starts_with("1 thread"))
    GTEST_SKIP() << "this machine has one core";
  const Arguments one_core{"taskset", "-c", std::to_string(sched_getcpu())};
  const Finished finished = run(one_core + command(1, flags), variables);
  EXPECT_THAT(finished, ExitsWith(2));
  EXPECT_THAT(finished.err, HasSubstr("the thread count of rank 0 is '1' here"));
}

TEST_F(Interruption, ResumingACompleteFileDoesNotPassItsFiguresForNew) {
  const Arguments flags{"--benchmark_filter=barrier", "--resume"};
  variables.insert({{"SLURM_JOB_ID", "100"}, {"TZ", "UTC"}});
  const std::string date = passing(1, flags).context.facts.at("date");
  variables["SLURM_JOB_ID"] = "200";
  variables["TZ"] = "UTC+5";
  EXPECT_THAT(bench(1, flags).out, ContainsRegex("none[ \n]+of[ \n]+its[ \n]+figures"));
  EXPECT_EQ(result().context.facts.at("date"), date);
  EXPECT_EQ(result().environment.at("slurm_job_id"), "100");
}

TEST_F(Interruption, WrongDataIsSavedAtOnceWhenRepetitionsAreInterleaved) {
  Process job(command(1, {"--benchmark_filter=stream/copy/host/f32", "--sizes=4K,8K",
                          "--benchmark_min_time=0.2s", "--benchmark_repetitions=5000",
                          "--benchmark_enable_random_interleaving", "--inject=wrong:0:bytes:4096"}),
              variables);
  ASSERT_TRUE(
      eventually([&] { return std::filesystem::exists(file) && !result().failures.empty(); }));
  kill(job.pid(), SIGKILL);
  job.wait();
  EXPECT_THAT(result().failures, ElementsAre(Field(&Failure::kind, Failure::Kind::wrong)));
}

TEST_F(Interruption, AHangInALibrarysExitIsExit3) {
  program = build_path("tests/faulty_bench");
  variables["FAULTY_EXIT"] = "1";
  const Finished finished = bench(1, {"--benchmark_filter=healthy", short_timeout()});
  EXPECT_THAT(finished, ExitsWith(3));
  EXPECT_THAT(finished.err, HasSubstr("during shutdown"));
}

TEST_F(Interruption, ALaunchersCleanUpAfterAFailureChangesNeitherItsCodeNorItsMessage) {
  program = build_path("tests/faulty_bench");
  variables["FAULTY_FINALIZE"] = "1";
  for (const auto& [flag, code] :
       {std::pair{"--benchmark_filter=nothing", 2}, {"--inject=wrong:0", 1}}) {
    const Finished finished = bench(1, {"--benchmark_filter=healthy", flag});
    EXPECT_THAT(finished, ExitsWith(code));
    EXPECT_THAT(finished.err, Not(HasSubstr("during shutdown")));
  }
  EXPECT_THAT(bench(1, {"--benchmark_filter=healthy"}).err, HasSubstr("SIGTERM during shutdown"));
}

// The moments are counted in bytes of the file, so that they spread alike on any machine.
TEST_F(Interruption, FiftyKillsLeaveValidFilesThatResumeCompletes) {
  constexpr std::size_t kCases = 400;
  const Arguments flags{"--benchmark_filter=stream/copy/host/f32", "--sizes=4:1600:+4",
                        "--types=f32", "--ops=sum", "--benchmark_min_time=1x"};
  variables["OMP_NUM_THREADS"] = "1";
  std::mt19937 random(50);
  int cut_short = 0;
  for (int i = 0; i < 50; ++i) {
    const int ranks = i % 5 == 0 ? 2 : 1;
    const std::uintmax_t bytes = i < 3 ? 0 : random() % 200'000;
    std::filesystem::remove(file);
    {
      Process job(command(ranks, flags), variables);
      std::error_code absent;
      ASSERT_TRUE(eventually([&] {
        return bytes == 0 || (std::filesystem::file_size(file, absent) >= bytes && !absent);
      }));
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 5000));
      const pid_t victim = ranks == 1 ? 0 : process_of_rank(job, i % 2);
      kill(victim > 0 ? victim : job.pid(), SIGKILL);
      job.wait();
    }
    const Result left = std::filesystem::exists(file) ? result() : Result{};
    if (!left.complete && !left.rows.empty()) ++cut_short;
    const Result all = passing(ranks, flags + Arguments{"--resume"});
    const auto names = row_names(all);
    ASSERT_TRUE(all.complete);
    ASSERT_EQ(names.size(), kCases);
    ASSERT_EQ(std::set(names.begin(), names.end()).size(), kCases);
    for (std::size_t row = 0; row < left.rows.size(); ++row)
      ASSERT_EQ(all.rows[row].time_ns, left.rows[row].time_ns);
  }
  EXPECT_GE(cut_short, 10);
}

}  // namespace
}  // namespace assay::test
