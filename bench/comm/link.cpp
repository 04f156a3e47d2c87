// link/: copies between every ordered pair of a node's GPUs, each driven by a rank of its own.

#include <algorithm>

#include <fmt/core.h>

#include "bench/families.h"
#include "bench/memory/copier.h"
#include "support/comm/communicator.h"
#include "support/core/collectives/link_matrix.h"
#include "support/core/errors.h"
#include "support/core/scan.h"
#include "support/core/text.h"
#include "support/harness/fixture.h"

namespace assay {
namespace {

// A buffer on each rank of one node, which the node's other ranks map through its IPC handle.
// Creating and destroying it are collective. What fails on one rank is made known to all, and
// throws on none, so that nobody is left waiting.
class PeerMemory {
 public:
  PeerMemory(std::unique_ptr<Communicator> node, Device& device, std::uint64_t bytes)
      : node_(std::move(node)), mapped_(static_cast<std::size_t>(node_->size())) {
    try {
      require_memory(device, bytes);
      own_ = device.allocate_shared(bytes);
    } catch (const std::exception&) {
      allocation_error_ = std::current_exception();
    }
    const std::vector<std::string> handles = node_->gather_to_all(own_.handle);
    std::vector<std::string> errors(handles.size());  // why each could not be mapped
    for (int local = 0; local < node_->size(); ++local) {
      if (local == node_->rank()) continue;
      try {
        if (handles[local].empty()) throw Unavailable("it has no buffer to share");
        mapped_[local] = device.map_shared(handles[local]);
      } catch (const Unavailable& error) {
        errors[local] = error.what();
      }
    }
    const std::vector<std::string> errors_by_rank = node_->gather_to_all(join(errors, "\n"));
    for (std::size_t local = 0; local < mapped_.size(); ++local) {
      const std::string_view theirs = split(errors_by_rank[local], '\n').at(node_->rank());
      if (!theirs.empty()) mapped_[local].reset();
      if (access_error_.empty()) access_error_ = errors[local].empty() ? theirs : errors[local];
    }
  }

  // CUDA forbids freeing a buffer that another process still has mapped.
  ~PeerMemory() {
    mapped_.clear();
    MPI_Barrier(node_->mpi());
  }

  const Communicator& node() const { return *node_; }

  // By rank on the node. Null unless the two ranks reach each other's buffers.
  void* of(int local) const { return mapped_.at(static_cast<std::size_t>(local)).get(); }

  void* own() const {
    if (allocation_error_) std::rethrow_exception(allocation_error_);
    return own_.data.get();
  }

  // Why the first of the other ranks' buffers is null.
  const std::string& access_error() const { return access_error_; }

 private:
  std::unique_ptr<Communicator> node_;
  SharedBuffer own_;
  std::vector<Buffer> mapped_;
  std::exception_ptr allocation_error_;
  std::string access_error_;
};

// A rank's buffer holds what it sends, then a slot for what it reads from each other rank, then one
// for what each writes to it. So no copy overwrites another's, and all are checked at the end.
class LinkCopy final : public Fixture {
 public:
  LinkCopy(const CaseName& name, std::shared_ptr<const Round> nodes)
      : nodes_(std::move(nodes)),
        bytes_(name.bytes()),
        on_sms_(name.type == "sm"),
        on_gpu_(name.on_gpu()),
        reads_(name.operation == "read" || name.operation == "both"),
        writes_(name.operation != "read"),
        at_once_(name.operation == "alltoall") {}

  void connect() override {
    const int rank = communicator().rank();
    const auto node = std::ranges::find_if(
        *nodes_, [&](const Group& ranks) { return std::ranges::count(ranks, rank) > 0; });
    ranks_ = node == nodes_->end() ? Group{rank} : *node;
    own_ = local_of(rank);
    memory_ = keep(std::make_unique<PeerMemory>(communicator().split(ranks_.front()),
                                                device(on_gpu_), offset_of(1 + ways() * others())));
    partners_.clear();
    unreached_.clear();
    for (int step = 1; step <= others(); ++step) {
      const int local = (own_ + step) % (others() + 1);
      if (memory_->of(local) == nullptr) {
        unreached_.push_back(ranks_[local]);
      } else {
        partners_.push_back(local);
      }
    }
    std::ranges::sort(unreached_);
    any_access_ = communicator().maximum({static_cast<double>(partners_.size())}).front() > 0;
  }

  Work prepare() override {
    void* buffer = memory_->own();
    if (!unreached_.empty() && (at_once_ || !any_access_)) throw Unavailable(no_access());
    input(region_at(buffer, own_));
    for (const int partner : partners_) {
      for (const Region& region : received_from(partner)) output(region);
    }
    const int legs = at_once_ ? others() : ways();
    copier_ = keep(std::make_unique<Copier>(device(on_gpu_), on_sms_, legs));
    legs_.clear();
    for (const int partner : partners_) {
      if (at_once_ || legs_.empty()) add_legs(partner);
    }
    return {.timed_on = on_gpu_ ? &gpu() : nullptr,
            .amount = {.bytes = static_cast<double>(bytes_) * legs},
            .can_hold_stream = !at_once_,
            .communicates = at_once_,
            .details = {{kPairsDetail, at_once_ ? kPairsAtOnce : kPairsInTurn}}};
  }

  bool begin_turn(int partner) override {
    if (memory_->of(local_of(partner)) == nullptr) return false;
    legs_.clear();
    add_legs(local_of(partner));
    return true;
  }

  void launch() override { copier_->queue(legs_, bytes_); }

  std::vector<std::string> warnings() override {
    return unreached_.empty() ? std::vector<std::string>{} : std::vector{no_access()};
  }

  bool has_output() const override { return true; }  // every rank joins find_mismatch()

  void corrupt_output() override {
    if (!partners_.empty()) Workload::corrupt_output();
  }

  // A GPU that garbles what it sends would otherwise get all the sound ones accused.
  std::optional<Mismatch> find_mismatch() override {
    std::string senders;
    std::optional<Mismatch> own;
    try {
      own = check_received(senders);
    } catch (const std::exception&) {
      exchange({});
      throw;
    }
    const std::vector<std::string> reports = exchange(own ? own->text + senders : "");
    std::vector<std::pair<int, int>> pairs;
    std::vector<int> receivers;
    for (std::size_t local = 0; local < reports.size(); ++local) {
      const std::vector<std::string_view> lines = split(reports[local], '\n');
      for (std::size_t i = 1; i < lines.size(); ++i)
        pairs.emplace_back(parse_number<int>(lines[i]).value(), ranks_[local]);
      if (lines.size() > 1) receivers.push_back(ranks_[local]);
    }
    const std::optional<int> culprit = common_rank(pairs);
    if (culprit && *culprit != ranks_[own_]) return std::nullopt;
    if (!culprit || own) return own;
    return Mismatch{fmt::format("what it sent arrived wrong at ranks {}; at the first, {}",
                                number_ranges(receivers),
                                before(reports[local_of(receivers.front())], "\n"))};
  }

 private:
  int others() const { return static_cast<int>(ranks_.size()) - 1; }
  int ways() const { return reads_ && writes_ ? 2 : 1; }
  int local_of(int rank) const {
    return static_cast<int>(std::ranges::find(ranks_, rank) - ranks_.begin());
  }

  std::uint64_t offset_of(int slot) const {
    constexpr std::uint64_t kAlignment = 4 * kKiB;
    return static_cast<std::uint64_t>(slot) * ((bytes_ + kAlignment - 1) / kAlignment * kAlignment);
  }

  // Where a receiver keeps the data of a sender, both by their ranks on the node.
  void* slot_in(void* buffer, int receiver, int sender, bool written) const {
    const int place = sender < receiver ? sender : sender - 1;
    return advanced(buffer, offset_of(1 + place + (written && reads_ ? others() : 0)));
  }

  Region region_at(void* data, int sender) const {
    return copied_region(device(on_gpu_), data, bytes_, shared_seed(), ranks_[sender]);
  }

  std::vector<Region> received_from(int sender) const {
    std::vector<Region> regions;
    if (reads_) regions.push_back(region_at(slot_in(memory_->own(), own_, sender, false), sender));
    if (writes_) regions.push_back(region_at(slot_in(memory_->own(), own_, sender, true), sender));
    return regions;
  }

  void add_legs(int partner) {
    void* mine = memory_->own();
    void* theirs = memory_->of(partner);
    if (reads_) legs_.push_back({slot_in(mine, own_, partner, false), theirs});
    if (writes_) legs_.push_back({slot_in(theirs, partner, own_, true), mine});
  }

  // Returns the first mismatch, and adds a line to `senders` with the job's rank behind each.
  std::optional<Mismatch> check_received(std::string& senders) const {
    std::optional<Mismatch> first;
    for (const int partner : partners_) {
      for (const Region& region : received_from(partner)) {
        std::optional<Mismatch> mismatch = find_mismatch_in(region);
        note_progress();
        if (!mismatch) continue;
        senders += fmt::format("\n{}", ranks_[partner]);
        mismatch->text += fmt::format(", in the data from rank {}", ranks_[partner]);
        if (!first) first = std::move(mismatch);
      }
    }
    return first;
  }

  // By rank on the node.
  std::vector<std::string> exchange(const std::string& report) const {
    std::vector<std::string> reports;
    wait_for_others([&] { reports = memory_->node().gather_to_all(report); });
    return reports;
  }

  std::string no_access() const {
    return fmt::format(
        "no peer access to rank {} ({}){}", number_ranges(unreached_), memory_->access_error(),
        on_gpu_ ? ": see nvidia-smi topo -p2p r, and let each rank see all GPUs" : "");
  }

  std::shared_ptr<const Round> nodes_;
  std::uint64_t bytes_;
  bool on_sms_;
  bool on_gpu_;
  bool reads_;
  bool writes_;
  bool at_once_;

  Group ranks_;  // of this node; `own_` and `partners_` are places in it
  int own_ = 0;
  std::vector<int> partners_;  // from the next rank on, so that not all start with the same one
  std::vector<int> unreached_;
  bool any_access_ = false;  // in the whole job
  PeerMemory* memory_ = nullptr;
  Copier* copier_ = nullptr;
  std::vector<CopyLeg> legs_;
};

// One matrix crosses every link in each direction, so the shorter runs need no more.
std::vector<Preset> link_presets(const CaseName& name) {
  const std::string kind = name.operation + "/" + name.type;
  if (kind == "write/sm") return {Preset::prolog, Preset::standard, Preset::acceptance};
  if (kind == "read/ce" || kind == "alltoall/sm") return {Preset::standard, Preset::acceptance};
  return {Preset::acceptance};
}

}  // namespace

void add_links(Catalogue& catalogue) {
  const Job& job = catalogue.job();
  const auto nodes = std::make_shared<const Round>(node_groups(job.hosts));
  const auto others = static_cast<double>(rank_turns(job.hosts).size() - 1);
  AxisValues places{job.vendor, {"host", false}};
  places.back().rare = true;
  const auto engines = [](const CaseName& outer) {
    return outer.on_gpu() ? AxisValues{"ce", "sm"} : AxisValues{"ce"};
  };
  const auto sizes = [&](const CaseName& outer) {
    const double buffers = 1 + others * (outer.operation == "both" ? 2 : 1);
    return catalogue.size_axis({size_range(4 * kKiB, kGiB), {128 * kMiB}, {4099}, buffers})
        .values(outer);
  };
  const auto adjust = [&](const CaseName& name, CaseTraits& traits) {
    traits.turns = name.operation == "alltoall" ? Turns::all_pairs_at_once : Turns::each_pair;
    traits.presets = link_presets(name);
    traits.quick &= !catalogue.options().sanitizer_mode;  // initcheck cannot follow IPC memory
    if (!name.on_gpu()) traits.description = {Scope::link, Component::cpu, Steadiness::noisy};
  };
  catalogue.declare<LinkCopy>(
      {.name = {.family = "link"},
       .description = {Scope::link, Component::gpu_links, Steadiness::variable},
       .axes = {{"operation", AxisValues{"read", "write", "both", "alltoall"}},
                {"where", places},
                {"type", engines},
                {"bytes", sizes},
                {"ranks", AxisValues{static_cast<std::uint64_t>(job.ranks)}}},
       .traits = {.among_ranks = true, .pacing = Pacing::burst},
       .adjust = adjust},
      nodes);
}

}  // namespace assay
