// Names the slow GPUs and links of a link matrix. What it compares with what depends on how much is
// known about the node's layout, since sound nodes may have pairs that differ tenfold.

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include <fmt/core.h>

#include "support/core/collectives/judged_groups.h"
#include "support/core/collectives/link_matrix.h"
#include "support/core/results/case_name.h"
#include "support/core/units.h"

namespace assay {
namespace {

constexpr double kSlowOnSwitch = 1.25;
constexpr double kNoAccess = std::numeric_limits<double>::infinity();
constexpr std::uint64_t kSmallestJudged = kMiB;  // below it, a copy's time is that of its launch
constexpr std::size_t kMostLinksOnHost = 8;

enum class NodeLayout {
  switched,    // NVSwitch: all pairs are alike
  shared_gpu,  // so they are here
  whole,       // pairs may differ, but each GPU has the same choice of fast and slow ones
  unknown,     // only the two directions of one pair are alike
  host,        // as unknown, and noisy
};

NodeLayout layout_of(const LinkMatrix& matrix, const Row& row, double gpus_on_bus) {
  if (row.description.value_or(Description{}).component != Component::gpu_links)
    return NodeLayout::host;
  std::set<std::string> gpus;
  bool switched = false;
  for (const RankInfo* rank : matrix.ranks) {
    gpus.insert(fact_or(rank->facts, "uuid", std::to_string(rank->rank)));
    const auto on_switch = rank->figures.find("nvswitch");
    switched |= on_switch != rank->figures.end() && on_switch->second > 0;
  }
  if (gpus.size() == 1) return NodeLayout::shared_gpu;
  if (switched) return NodeLayout::switched;
  // A job with part of a node may have one GPU alone on its socket, or without its bridge.
  const bool whole =
      gpus.size() >= 4 && gpus.size() % 2 == 0 && static_cast<double>(gpus.size()) >= gpus_on_bus;
  return whole ? NodeLayout::whole : NodeLayout::unknown;
}

double nth_smallest(std::vector<double> values, std::size_t index) {
  std::ranges::sort(values);
  return values[index];
}

// 1 if neither has peer access.
double times_as_long(double time, double usual) { return time == usual ? 1 : time / usual; }

struct SlowPlace {
  std::vector<std::size_t> locals;  // of the GPU, or of the link's ends
  Suspect suspect;
  bool may_be_design = false;
};

class NodeJudge {
 public:
  NodeJudge(const LinkMatrix& matrix, NodeLayout layout, bool at_once)
      : matrix_(matrix),
        layout_(layout),
        at_once_(at_once),
        size_(matrix.ranks.size()),
        slow_(layout == NodeLayout::switched && !at_once ? kSlowOnSwitch : kSlowGroup),
        named_(size_) {
    for (const RankInfo* rank : matrix.ranks)
      gpus_.push_back(fact_or(rank->facts, "uuid", std::to_string(rank->rank)));
  }

  std::vector<SlowPlace> run() {
    // Copies that run at once get unequal shares of whatever they have in common.
    if (at_once_ && layout_ != NodeLayout::switched) return {};
    find_slow_gpus();
    if (!at_once_) find_slow_links();
    return std::move(found_);
  }

 private:
  enum class Role { copier, partner };

  bool is_uniform() const {
    return layout_ == NodeLayout::switched || layout_ == NodeLayout::shared_gpu;
  }

  double time(std::size_t own, std::size_t other, Role role = Role::copier) const {
    const GroupFigure* pair =
        role == Role::copier ? matrix_.at(own, other) : matrix_.at(other, own);
    return pair == nullptr ? kNoAccess : pair->best_ns;
  }

  // Two ranks of one GPU have no link between them, which matters where other pairs do.
  std::vector<std::size_t> partners_of(std::size_t own) const {
    const bool by_gpu = layout_ == NodeLayout::switched || layout_ == NodeLayout::whole;
    std::vector<std::size_t> partners;
    for (std::size_t other = 0; other < size_; ++other) {
      if (other != own && !named_[other] && !(by_gpu && gpus_[other] == gpus_[own]))
        partners.push_back(other);
    }
    return partners;
  }

  // By rank, the time of its fastest pair. A GPU with only one fast partner must not be blamed for
  // that partner's slowness in one role.
  std::vector<double> fastest_times(Role role) const {
    std::vector<double> fastest(size_, kNoAccess);
    for (std::size_t own = 0; own < size_; ++own) {
      for (const std::size_t other : partners_of(own)) {
        const double either_way = std::min(time(own, other), time(other, own));
        fastest[own] = std::min(fastest[own], is_uniform() ? time(own, other, role) : either_way);
      }
    }
    return fastest;
  }

  // Where all pairs are alike, two fast GPUs show what the rest should do, though most be slow.
  double usual_of(const std::vector<double>& fastest) const {
    return nth_smallest(fastest, is_uniform() && !at_once_ ? 1 : size_ / 2);
  }

  // By rank, how much slower even its best pair is than it should be.
  std::vector<double> slowdowns(Role role) const {
    const std::vector<double> fastest = fastest_times(role);
    const double usual = usual_of(fastest);
    const Role opposite = role == Role::copier ? Role::partner : Role::copier;
    std::vector<double> ratios(size_, 1);
    for (std::size_t own = 0; own < size_; ++own) {
      if (is_uniform() || layout_ == NodeLayout::whole)
        ratios[own] = times_as_long(fastest[own], usual);
      double least = kNoAccess;
      std::size_t measured = 0;
      for (const std::size_t other : partners_of(own)) {
        if (time(own, other, role) == kNoAccess) continue;
        least = std::min(least, time(own, other, role) / time(own, other, opposite));
        ++measured;
      }
      if (measured >= 2 && !at_once_) ratios[own] = std::max(ratios[own], least);
    }
    return ratios;
  }

  void find_slow_gpus() {
    if (size_ < 3) return;  // one pair cannot tell which end is at fault
    const std::vector<double> as_copier = slowdowns(Role::copier);
    const std::vector<double> as_partner = slowdowns(Role::partner);
    for (std::size_t own = 0; own < size_; ++own) {
      const double ratio = std::max(as_copier[own], as_partner[own]);
      if (ratio < slow_) continue;
      const char* when = "";
      if (as_partner[own] < slow_) when = " when it starts the copy";
      if (as_copier[own] < slow_) when = " when the other end starts the copy";
      const std::string evidence =
          ratio == kNoAccess
              ? "has no peer access, though the other GPUs have"
              : fmt::format(
                    "is slow on all its links{}: the fastest takes {:.1f} times as long as "
                    "is usual on this host",
                    when, ratio);
      add({own}, Suspect::Kind::rank,
          fmt::format("rank {} on {} {}", rank_at(own), matrix_.host, evidence));
      named_[own] = true;
    }
  }

  // The longest that the layout lets a sound pair take.
  double slowest_usual() const {
    if (is_uniform()) return size_ < 3 ? kNoAccess : usual_of(fastest_times(Role::copier));
    if (layout_ != NodeLayout::whole) return kNoAccess;
    std::vector<double> slowest;
    for (std::size_t own = 0; own < size_; ++own) {
      double longest = 0;
      for (const std::size_t other : partners_of(own))
        longest = std::max(longest, time(own, other));
      if (!named_[own]) slowest.push_back(longest);
    }
    return slowest.size() < 3 ? kNoAccess : nth_smallest(slowest, (slowest.size() - 1) / 2);
  }

  void find_slow_links() {
    const double usual = slowest_usual();
    const auto slowdown = [&](std::size_t a, std::size_t b) {
      return times_as_long(time(a, b), std::min(usual, time(b, a)));
    };
    const double limit = layout_ == NodeLayout::host ? kSlowAlone : slow_;
    const std::size_t most = found_.size() + kMostLinksOnHost;
    for (std::size_t a = 0; a < size_; ++a) {
      for (const std::size_t b : partners_of(a)) {
        if (b < a || named_[a] || found_.size() == most) continue;
        if (std::max(slowdown(a, b), slowdown(b, a)) >= limit)
          add_link(a, b, slowdown(a, b), slowdown(b, a));
      }
    }
  }

  void add_link(std::size_t a, std::size_t b, double there, double back) {
    const double ratio = std::max(there, back);
    std::string evidence =
        ratio == kNoAccess
            ? "has no peer access, though other pairs have"
            : fmt::format("takes {:.1f} times as long as is usual on this host", ratio);
    if (std::min(there, back) < slow_)
      evidence += fmt::format(", when rank {} starts the copy", rank_at(there > back ? a : b));
    add({a, b}, Suspect::Kind::link,
        fmt::format("the link between ranks {} and {} on {} {}", rank_at(a), rank_at(b),
                    matrix_.host, evidence));
  }

  int rank_at(std::size_t local) const { return matrix_.ranks[local]->rank; }

  void add(const std::vector<std::size_t>& locals, Suspect::Kind kind, const std::string& reason) {
    Suspect suspect{{}, kind, {}, matrix_.host, reason};
    for (const std::size_t local : locals) suspect.ranks.push_back(rank_at(local));
    found_.push_back({locals, suspect, !is_uniform()});
  }

  const LinkMatrix& matrix_;
  NodeLayout layout_;
  bool at_once_;
  std::size_t size_;
  double slow_;
  std::vector<bool> named_;
  std::vector<std::string> gpus_;
  std::vector<SlowPlace> found_;
};

}  // namespace

std::vector<Suspect> slow_links(const Row& row, const Result& result) {
  const std::optional<CaseName> name = CaseName::parse(row.run_name);
  if (name && name->number("bytes").value_or(kSmallestJudged) < kSmallestJudged) return {};
  std::map<std::string_view, double> gpus_on_bus;
  for (const Health& health : result.health) {
    if (const auto count = health.before.find("gpus_on_bus"); count != health.before.end())
      gpus_on_bus[health.host] = count->second;
  }
  const bool at_once = fact_or(row.details, kPairsDetail) == kPairsAtOnce;
  const std::vector<LinkMatrix> matrices = link_matrices(row, result.ranks);
  std::vector<SlowPlace> places;
  std::map<std::vector<std::size_t>, std::size_t> hosts_with;
  for (const LinkMatrix& matrix : matrices) {
    const NodeLayout layout = layout_of(matrix, row, gpus_on_bus[matrix.host]);
    for (SlowPlace& place : NodeJudge(matrix, layout, at_once).run()) {
      ++hosts_with[place.locals];
      places.push_back(std::move(place));
    }
  }
  std::vector<Suspect> suspects;
  for (SlowPlace& place : places) {
    // If the same GPU or pair is slow on most hosts, that is how they are built.
    const std::size_t hosts = hosts_with[place.locals];
    if (place.may_be_design && hosts > 1 && 2 * hosts > matrices.size()) continue;
    suspects.emplace_back(std::move(place.suspect)).name = row.run_name;
  }
  return suspects;
}

}  // namespace assay
