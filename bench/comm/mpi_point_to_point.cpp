#include <algorithm>
#include <limits>

#include "bench/comm/mpi_memory.h"
#include "bench/families.h"
#include "support/comm/communicator.h"

namespace assay {
namespace {

constexpr int kWindow = 64;  // as in OSU
constexpr int kDataTag = 1;
constexpr int kReplyTag = 2;

enum class Traffic { ping_pong, one_way, both_ways };

// Each rank of a communicator's first half with one of its second. As in OSU, a timed window lands
// in one buffer; the checked one gives each message its own, as far as a budget allows.
class PointToPoint final : public MpiFixture {
 public:
  PointToPoint(const CaseName& name, Traffic traffic, const Catalogue* catalogue)
      : MpiFixture(mpi_place_of(*catalogue, name).memory),
        traffic_(traffic),
        bytes_(name.bytes()) {}

  Work prepare() override {
    constexpr std::uint64_t kSlotBudget = 256 * kMiB;
    const bool windowed = traffic_ != Traffic::ping_pong;
    const int pairs = communicator().size() / 2;
    const bool first = communicator().rank() < pairs;
    peer_ = communicator().rank() + (first ? pairs : -pairs);
    sends_ = traffic_ != Traffic::one_way || first;
    const bool receives = traffic_ != Traffic::one_way || !first;
    const std::uint64_t slots =
        windowed ? std::clamp<std::uint64_t>(kSlotBudget / bytes_, 1, kWindow) : 1;
    const std::vector<std::uint64_t> sizes{sends_ ? bytes_ : 0, receives ? slots * bytes_ : 0};
    const auto buffers = allocate(home(), sizes);
    const auto wire = wire_buffers(buffers, sizes);
    const auto from = [&](int rank) { return TransferPattern{DataType::i8, shared_seed(), rank}; };
    sent_ = {{&home(), buffers[0], sizes[0], from(communicator().rank())}, wire[0]};
    restored_input(sent_.home);
    if (!receives) output(sent_.home);
    slots_.clear();
    for (std::uint64_t offset = 0; offset < sizes[1]; offset += bytes_) {
      slots_.push_back({{&home(), advanced(buffers[1], offset), bytes_, from(peer_)},
                        advanced(wire[1], offset)});
      expect(slots_.back());
    }
    // The operation is one message: half a round trip, or a 64th of a window.
    const double messages = windowed ? (traffic_ == Traffic::both_ways ? 2 : 1) * pairs : 0;
    return {.amount = {.bytes = messages * static_cast<double>(bytes_), .messages = messages},
            .operations_per_launch = windowed ? kWindow : 2.0,
            .communicates = true,
            .keeps_step = !windowed,
            .repeatable = !windowed};
  }

  void launch() override { traffic_ == Traffic::ping_pong ? ping_pong() : window(1); }
  void launch_for_check() override { window(slots_.size()); }

 private:
  int count() const { return static_cast<int>(bytes_); }

  void ping_pong() {
    const auto send = [this] {
      stage_out(sent_);
      check_mpi(MPI_Send(sent_.wire, count(), MPI_INT8_T, peer_, kDataTag, communicator().mpi()),
                "MPI_Send");
    };
    if (peer_ == 1) send();
    check_mpi(MPI_Recv(slots_[0].wire, count(), MPI_INT8_T, peer_, kDataTag, communicator().mpi(),
                       MPI_STATUS_IGNORE),
              "MPI_Recv");
    stage_in(slots_[0]);
    if (peer_ == 0) send();
  }

  void window(std::size_t slots) {
    MPI_Comm comm = communicator().mpi();
    const std::size_t arrivals = slots_.empty() ? 0 : kWindow;
    const auto slot = [&](std::size_t i) -> const Message& {
      return slots_[slots == 1 ? 0 : i % slots];
    };
    requests_.clear();
    for (std::size_t i = 0; i < arrivals; ++i) {
      check_mpi(MPI_Irecv(slot(i).wire, count(), MPI_INT8_T, peer_, kDataTag, comm,
                          &requests_.emplace_back()),
                "MPI_Irecv");
    }
    // Every message pays for its copy, but none may change a buffer that is being sent.
    for (int i = 0; sends_ && i < kWindow; ++i) stage_out(sent_);
    for (int i = 0; sends_ && i < kWindow; ++i) {
      check_mpi(MPI_Isend(sent_.wire, count(), MPI_INT8_T, peer_, kDataTag, comm,
                          &requests_.emplace_back()),
                "MPI_Isend");
    }
    check_mpi(
        MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE),
        "MPI_Waitall");
    for (std::size_t i = 0; i < arrivals; ++i) stage_in(slot(i));
    if (traffic_ != Traffic::one_way) return;
    check_mpi(sends_ ? MPI_Recv(nullptr, 0, MPI_INT8_T, peer_, kReplyTag, comm, MPI_STATUS_IGNORE)
                     : MPI_Send(nullptr, 0, MPI_INT8_T, peer_, kReplyTag, comm),
              "the window's reply");
  }

  Traffic traffic_;
  std::uint64_t bytes_;
  int peer_ = 0;
  bool sends_ = false;
  Message sent_;
  std::vector<Message> slots_;
  std::vector<MPI_Request> requests_;
};

// With `at_once`, all pairs send together and the figure is their sum.
void declare_traffic(Catalogue& catalogue, const char* operation, Traffic traffic,
                     bool at_once = false) {
  const Options& options = catalogue.options();
  const bool usual =
      options.sanitizer_mode || (traffic != Traffic::both_ways && options.selection.groups.empty());
  const SizeRange sizes{
      size_range(1, 4 * kMiB), {traffic == Traffic::ping_pong ? 8 : kMiB}, {10'003}};
  const auto adjust = [&](const CaseName& name, CaseTraits& traits) {
    traits.quick &= usual && !at_once;
    if (at_once && (catalogue.job().ranks % 2 != 0 || !options.selection.groups.empty()))
      traits.impossible = "it needs an even number of ranks, and no --groups";
    if (name.bytes() > std::numeric_limits<int>::max())
      traits.unavailable = "the message is over MPI's limit of 2^31 - 1 elements";
    mpi_place_of(catalogue, name).describe(traits);
  };
  const Scope scope = at_once ? Scope::job : Scope::link;
  catalogue.declare<PointToPoint>(
      {.name = {.family = "mpi", .operation = operation, .type = "i8"},
       .description = {scope, Component::network, Steadiness::noisy},
       .axes = {mpi_where_axis(catalogue),
                catalogue.size_axis(sizes),
                {"ranks", AxisValues{std::to_string(catalogue.job().ranks)}}},
       .traits = {.among_ranks = true, .in_pairs = !at_once},
       .adjust = adjust},
      traffic, &catalogue);
}

}  // namespace

void add_mpi_point_to_point(Catalogue& catalogue) {
  declare_traffic(catalogue, "latency", Traffic::ping_pong);
  declare_traffic(catalogue, "bw", Traffic::one_way);
  declare_traffic(catalogue, "bibw", Traffic::both_ways);
  declare_traffic(catalogue, "mbw_mr", Traffic::one_way, true);
}

}  // namespace assay
