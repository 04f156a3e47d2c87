// perftest's ib_write_bw, ib_read_bw and ib_write_lat. Rank 0 is the client, and rank 1 the server.

#include <array>

#include <fmt/core.h>

#include "bench/compat/tool_table.h"
#include "support/comm/launcher.h"
#include "support/core/text.h"

namespace assay::compat {
namespace {

// These have no letter.
constexpr char kGbits = 1, kCuda = 2, kClass = 3, kDmaBuf = 4, kWarmUp = 5;

constexpr auto kPerftestFlags = std::to_array<ToolFlag>({
    {'d', "ib-dev", "NAME", "The adapter. Default: the nearest to the GPU"},
    {'i', "ib-port", "N", "Its port"},
    {'s', "size", "BYTES", "Of a message. Default: 65536, or 2 for latency"},
    {'a', "all", "", "Every size from 2 to 8388608"},
    {'n', "iters", "N", "Messages. Default: 5000 for ib_write_bw, else 1000"},
    {'D', "duration", "SECONDS", "In place of -n"},
    {'b', "bidirectional", "", "Both ways at once, added up"},
    {'q', "qp", "N", "Queue pairs. Default: 1"},
    {'t', "tx-depth", "N", "Messages in flight on each. Default: 128"},
    {'m', "mtu", "BYTES", "Default: the port's"},
    {'x', "gid-index", "N", "Default: a routable one"},
    {'S', "sl", "N", "The service level"},
    {'T', "tos", "N", "The same as --tclass"},
    {kClass, "tclass", "N", "The traffic class"},
    {kCuda, "use_cuda", "N", "Keep the buffers on that GPU"},
    {kGbits, "report_gbits", "", "Gb/s in place of MiB/s"},
    {kDmaBuf, "use_cuda_dmabuf", "", "No effect: dma-buf is always tried first"},
    {kWarmUp, "perform_warm_up", "", "No effect: there always is one"},
    {'F', "CPU-freq", "", "No effect"},
    {'N', "noPeak", "", "No effect"},
    {'R', "rdma_cm", "", "No effect: MPI carries the addresses"},
    {'p', "port", "N", "No effect"},
    {'c', "connection", "TYPE", "", "connections are always RC", "RC"},
});

class PerftestTable final : public ToolTable {
 public:
  explicit PerftestTable(bool in_gbits) : in_gbits_(in_gbits) {}

 private:
  std::string head(const Result& result, const std::vector<CaseName>& cases) override {
    const CaseName& first = cases.at(0);
    const bool is_latency = first.operation == "latency";
    const std::string port = fact_of(result.ranks.at(0).facts, "nic");
    const char* of_latency =
        " #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]    "
        "t_stdev[usec]   99% percentile[usec]   99.9% percentile[usec]";
    const std::string of_bandwidth = fmt::format(
        " #bytes     #iterations    BW peak[{0}/sec]    BW average[{0}/sec]   MsgRate[Mpps]",
        in_gbits_ ? "Gb" : "MiB");
    return fmt::format("{0}{1:20}RDMA_{2} {3}{4} Test\n Device          : {5}\n{0}{6}\n", rule_, "",
                       first.operation == "read" ? "Read" : "Write",
                       first.value("ways") ? "Bidirectional " : "", is_latency ? "Latency" : "BW",
                       port.substr(0, port.rfind(':')), is_latency ? of_latency : of_bandwidth);
  }

  std::string body(const CaseName& name, const Outcome& outcome) override {
    if (!outcome.row) return {};
    std::string line = fmt::format(" {:<10} {:<16}", name.bytes(), outcome.row->iterations);
    if (name.operation != "latency") {
      const double scale = in_gbits_ ? 8 : 1e9 / kMiB;
      return line + fmt::format(" {:<18.2f} {:<21.2f} {:.6f}\n",
                                scale * outcome.figure("best_GBps"), scale * outcome.figure("GBps"),
                                outcome.figure("messages_per_second") / 1e6);
    }
    const double mean = outcome.row->time_ns;
    for (const double time : {outcome.figure("best_time"), outcome.figure("p100_time"),
                              outcome.figure("p50_time"), mean, mean * outcome.figure("sample_cv"),
                              outcome.figure("p99_time"), outcome.figure("p999_time")})
      line += fmt::format(" {:<14.2f}", time / 1e3);
    return line + "\n";
  }

  std::string foot(const Result& /*result*/, ExitCode /*code*/) override { return rule_; }

  bool in_gbits_;
  std::string rule_ = std::string(87, '-') + "\n";
};

std::string connection_settings(const ToolCommand& command) {
  std::string settings = "queue_pairs=1";
  const auto add = [&](char letter, const char* key, std::uint64_t least, std::uint64_t most) {
    if (command.has(letter))
      settings += fmt::format(",{}={}", key, command.number(letter, 0, least, most));
  };
  add('q', "queue_pairs", 1, 64);
  add('t', "depth", 1, 15'000);
  add('m', "mtu", 256, 4096);
  add('x', "gid_index", 0, 255);
  add('S', "service_level", 0, 15);
  add(command.has('T') ? 'T' : kClass, "traffic_class", 0, 255);
  return settings;
}

MakeDisplay translate_perftest(ToolCommand& command) {
  const std::string& program = command.program();
  if (!command.operands().empty() || launcher_tasks() != 2) {
    throw UsageError(fmt::format(
        "start both sides at once, with no host name after the flags: mpirun --host CLIENT,SERVER "
        "{} ...",
        program));
  }
  const bool is_latency = program == "ib_write_lat";
  if (is_latency) command.refuse_any(std::string{'b', 'q', kCuda}, "it is for bandwidth");
  command.set("benchmark_filter",
              fmt::format("^rdma/{}/{}/u8/bytes:[0-9]+/{}ranks:",
                          is_latency ? "latency" : split(program, '_').at(1),
                          command.has(kCuda) ? "cuda" : "host", command.has('b') ? "ways:2/" : ""));
  command.set("sizes", command.has('a') ? "2:8M" : command.text('s', is_latency ? "2" : "65536"));
  const char length = command.has('D') ? 'D' : 'n';
  const std::uint64_t amount = command.number(length, program == "ib_write_bw" ? 5000 : 1000, 1);
  command.set("benchmark_min_time", fmt::format("{}{}", amount, length == 'D' ? "s" : "x"), length);
  if (command.has('d')) command.set("nic", command.text('d', "") + ":" + command.text('i', "1"));
  if (command.has(kCuda)) command.set("device", command.text(kCuda, ""), kCuda);
  if (is_latency) command.set("percentile_list", "50,99,999,100");
  command.set("rdma", connection_settings(command));
  return ToolTable::make<PerftestTable>(command, command.has(kGbits));
}

}  // namespace

Tool perftest() {
  return {{"ib_write_bw", "ib_read_bw", "ib_write_lat"},
          kPerftestFlags,
          "-d mlx5_0 -a",
          translate_perftest};
}

}  // namespace assay::compat
