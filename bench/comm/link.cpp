// link/: copies between every ordered pair of a node's GPUs, each driven by a rank of its own.

#include <algorithm>

#include <fmt/core.h>

#include "bench/comm/peer_memory.h"
#include "bench/families.h"
#include "bench/memory/copier.h"
#include "support/core/collectives/link_matrix.h"
#include "support/core/errors.h"
#include "support/core/text.h"
#include "support/harness/fixture.h"

namespace assay {
namespace {

// What one rank found in the data that it received.
struct WrongSenders {
  std::vector<int> senders;  // ranks of the job
  std::optional<Mismatch> first;
};

// A rank's buffer holds what it sends, then a slot for what it reads from each other rank, then one
// for what each writes to it. So no copy overwrites another's, and all are checked at the end.
class LinkCopy final : public Fixture {
 public:
  LinkCopy(const CaseName& name, std::shared_ptr<const Round> nodes)
      : nodes_(std::move(nodes)),
        bytes_(name.bytes()),
        engine_(name.type == "sm" ? CopyEngine::sm : CopyEngine::ce),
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
    copier_ = keep(std::make_unique<Copier>(device(on_gpu_), engine_, legs));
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
    WrongSenders own;
    try {
      own = check_received();
    } catch (const std::exception&) {
      exchange({});
      throw;
    }
    const std::vector<WrongSenders> all = exchange(own);
    std::vector<std::pair<int, int>> pairs;
    std::vector<int> receivers;
    for (std::size_t local = 0; local < all.size(); ++local) {
      for (const int sender : all[local].senders) pairs.emplace_back(sender, ranks_[local]);
      if (all[local].first) receivers.push_back(ranks_[local]);
    }
    const std::optional<int> culprit = common_rank(pairs);
    if (culprit && *culprit != ranks_[own_]) return std::nullopt;
    if (!culprit || own.first) return own.first;
    return Mismatch{fmt::format("what it sent arrived wrong at ranks {}; at the first, {}",
                                number_ranges(receivers),
                                all[local_of(receivers.front())].first->text)};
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

  WrongSenders check_received() const {
    WrongSenders wrong;
    for (const int partner : partners_) {
      for (const Region& region : received_from(partner)) {
        std::optional<Mismatch> mismatch = find_mismatch_in(region);
        note_progress();
        if (!mismatch) continue;
        wrong.senders.push_back(ranks_[partner]);
        mismatch->text += fmt::format(", in the data from rank {}", ranks_[partner]);
        if (!wrong.first) wrong.first = std::move(mismatch);
      }
    }
    return wrong;
  }

  // By rank on the node. Of a mismatch, only the text travels.
  std::vector<WrongSenders> exchange(const WrongSenders& own) const {
    std::string message = own.first ? own.first->text : "";
    for (const int sender : own.senders) message += fmt::format("\n{}", sender);
    std::vector<std::string> messages;
    wait_for_others([&] { messages = memory_->node().gather_to_all(message); });
    std::vector<WrongSenders> all(messages.size());
    for (std::size_t local = 0; local < all.size(); ++local) {
      const std::vector<std::string_view> lines = split(messages[local], '\n');
      if (lines.size() > 1) all[local].first = Mismatch{std::string(lines.front())};
      for (std::size_t i = 1; i < lines.size(); ++i)
        all[local].senders.push_back(parse_number<int>(lines[i]).value());
    }
    return all;
  }

  std::string no_access() const {
    return fmt::format(
        "no peer access to rank {} ({}){}", number_ranges(unreached_), memory_->access_error(),
        on_gpu_ ? ": see nvidia-smi topo -p2p r, and let each rank see all GPUs" : "");
  }

  std::shared_ptr<const Round> nodes_;
  std::uint64_t bytes_;
  CopyEngine engine_;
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
