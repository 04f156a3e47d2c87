#include "support/harness/catalogue.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include "support/core/collectives/link_matrix.h"
#include "support/core/collectives/rounds.h"
#include "support/core/errors.h"
#include "support/core/text.h"

namespace assay {
namespace {

std::vector<Round> rounds_for(const Selection& selection, const Job& job) {
  if (selection.groups == "pairs") return pair_rounds(job.hosts, selection.max_rounds);
  if (selection.groups == "cross_rail") return cross_rail_rounds(job.hosts, selection.max_rounds);
  if (selection.groups == "split") return {Split(selection.split).groups(job.ranks)};
  if (selection.groups == "node") return {node_groups(job.hosts)};
  if (selection.groups == "rail") return {rail_groups(job.hosts)};
  Group everyone(job.hosts.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  return {{everyone}};
}

// Empty where no node has two ranks.
std::shared_ptr<const std::vector<Round>> rounds_of(Turns turns, const Job& job) {
  auto rounds = std::make_shared<std::vector<Round>>(
      turns == Turns::each_rank ? rank_turns(job.hosts) : pair_turns(job.hosts));
  if (rounds->size() < 2) rounds->clear();
  while (turns == Turns::all_pairs_at_once && rounds->size() > 1) {
    std::ranges::move(rounds->back(), std::back_inserter(rounds->front()));
    rounds->pop_back();
  }
  return rounds;
}

std::vector<Round> between_hosts(std::vector<Round> rounds, const Job& job) {
  const auto stays = [&](const Group& pair) { return job.hosts[pair[0]] == job.hosts[pair[1]]; };
  for (Round& round : rounds) std::erase_if(round, stays);
  std::erase(rounds, Round{});
  return rounds;
}

bool goes_by_preset(const Selection& selection) {
  return selection.filter.empty() || selection.preset != Preset::standard;
}

// A checkup has all of the prolog, and no collective of one rank, which crosses no link.
bool is_in_preset(const CaseTraits& traits, Preset preset, const Job& job) {
  const auto has = [&](Preset any) { return std::ranges::count(traits.presets, any) > 0; };
  if (preset != Preset::checkup) return has(preset);
  return (has(preset) || has(Preset::prolog)) && (job.ranks > 1 || !traits.among_ranks);
}

std::string too_few_for(const std::string& groups) {
  if (groups == "node") return "--groups=node needs a node with 2 or more ranks";
  if (groups == "rail") return "--groups=rail needs ranks on 2 or more nodes";
  if (groups == "cross_rail")
    return "--groups=cross_rail needs 2 or more nodes with 2 or more ranks";
  return "it needs 2 or more ranks: start it under mpirun or srun";
}

// Looks at the filter up to its first part that no name has.
std::string name_meant(std::string_view filter, const std::vector<CaseName>& offered) {
  std::set<std::string> known;
  for (const CaseName& name : offered) {
    const std::vector parts{name.family, name.operation, name.where, name.type};
    for (auto first = parts.begin(); first != parts.end(); ++first) {
      for (auto last = first; last != parts.end(); ++last)
        known.insert(join({first, last + 1}, "/"));
    }
  }
  if (filter.starts_with('^')) filter.remove_prefix(1);
  std::string typed;
  for (const std::string_view part : split(filter, '/')) {
    if (part.empty() || part.find_first_of(":.*|()[]") != std::string_view::npos) break;
    typed += (typed.empty() ? "" : "/") + std::string(part);
    if (!known.contains(typed)) return did_you_mean(typed, {known.begin(), known.end()});
  }
  return {};
}

}  // namespace

Catalogue::Catalogue(const Options& options, const Job& job, std::function<void()> on_progress)
    : options_(options),
      job_(job),
      filter_(options.selection.filter),
      on_progress_(std::move(on_progress)) {
  const std::vector<Round> rounds = rounds_for(options.selection, job);
  const auto in_their_turns = [&](const std::vector<Round>& all) {
    const bool at_once = !options.selection.split.empty();  // as nccl-tests runs them
    return std::make_shared<std::vector<Round>>(
        at_once ? all : in_turns(all, job.machines, job.machine_cores));
  };
  const bool grouped = !options.selection.groups.empty();
  if (grouped) group_rounds_ = in_their_turns(rounds);
  if (grouped || job.ranks != 2) pair_rounds_ = in_their_turns(paired_up(rounds));
  if (grouped) network_rounds_ = in_their_turns(between_hosts(paired_up(rounds), job));
}

bool Catalogue::crosses_hosts() const {
  const auto& hosts = job_.hosts;
  if (options_.selection.split.empty())
    return options_.selection.groups != "node" &&
           std::ranges::count(hosts, hosts.front()) < job_.ranks;
  return std::ranges::any_of(group_rounds_->front(), [&](const Group& group) {
    return std::ranges::any_of(group,
                               [&](int rank) { return hosts[rank] != hosts[group.front()]; });
  });
}

// Fills in what follows from the name and the job.
void Catalogue::complete(const CaseName& name, CaseTraits& traits) const {
  if (name.where == job_.vendor) {
    traits.uses_gpu = true;
    if (traits.unavailable.empty()) traits.unavailable = job_.no_gpu;
  }
  if (!options_.pace.is_default) traits.pacing = Pacing::min_time;
  if (!traits.description || traits.uses_rdma) return;
  Description& description = *traits.description;
  if (description.scope == Scope::device && name.where == "host")
    description = {Scope::host, Component::cpu, Steadiness::noisy};
  if (description.component != Component::network || options_.selection.network_only) return;
  description.component = component_between(name.where, job_.hosts.size(), crosses_hosts() ? 2 : 1);
}

bool Catalogue::selects(const CaseName& name, const CaseTraits& traits) const {
  const Selection& selection = options_.selection;
  if (goes_by_preset(selection)) {
    return traits.quick && is_in_preset(traits, selection.preset, job_) && !traits.rare_where &&
           !traits.rare_type && !traits.rare_op && filter_.matches(name.str());
  }
  if (!filter_.matches(name.str())) return false;
  const auto singled_out = [&](const auto& blank) {
    CaseName other = name;
    blank(other);
    return !filter_.matches(other.str());
  };
  const auto blank_op = [](CaseName& other) {
    for (auto& [key, value] : other.keys) {
      if (key == "op") value = "?";
    }
  };
  return (!traits.rare_where || singled_out([](CaseName& other) { other.where = "?"; })) &&
         (!traits.rare_type || singled_out([](CaseName& other) { other.type = "?"; })) &&
         (!traits.rare_op || singled_out(blank_op));
}

void Catalogue::add(CaseName name, CaseTraits traits, MakeFixture make) {
  const Selection& selection = options_.selection;
  complete(name, traits);
  if (selection.soaks_ordinary_cases()) {
    if (traits.soak_seconds > 0) return;
    offer_to_soak(name, traits, make);
    if (!selection.ends_with_soak()) return;
  } else if (!selection.ends_with_soak() &&
             (selection.soak_seconds > 0) != (traits.soak_seconds > 0)) {
    return;
  }
  keep_if_selected(std::move(name), std::move(traits), std::move(make));
}

std::shared_ptr<const std::vector<Round>> Catalogue::plan_rounds(CaseTraits& traits) const {
  auto rounds = traits.in_pairs ? pair_rounds_ : group_rounds_;
  if (rounds && rounds->empty()) traits.impossible = too_few_for(options_.selection.groups);
  if (traits.uses_rdma) rounds = network_rounds_;
  if (traits.uses_rdma && rounds && rounds->empty())
    traits.impossible = "its pairs need ranks on 2 or more nodes";
  if (traits.turns != Turns::none) {
    rounds = rounds_of(traits.turns, job_);
    if (rounds->empty()) traits.impossible = "it needs 2 or more ranks on one node: add --gpus=all";
  }
  return rounds;
}

void Catalogue::keep_if_selected(CaseName name, CaseTraits traits, MakeFixture make) {
  const Selection& selection = options_.selection;
  if (selection.network_only && !traits.uses_nccl) return;
  if (!selection.groups.empty()) {
    if (!traits.among_ranks || traits.turns != Turns::none) return;
    name.with("groups", selection.groups);
  }
  if (!selects(name, traits)) return;
  if (goes_by_preset(selection) && !traits.unavailable.empty()) {
    if (traits.impossible.empty() && names_.insert(name.str()).second) {
      left_out_.push_back(
          {name.str(), std::move(traits), std::move(make), nullptr, std::ssize(left_out_)});
    }
    return;
  }
  const auto rounds = plan_rounds(traits);
  std::string text = name.str();
  if (!traits.impossible.empty()) {
    if (first_refusal_.empty())
      first_refusal_ = fmt::format("cannot run {}: {}", text, traits.impossible);
    if (selection.filter.empty()) return;
    traits.unavailable = traits.impossible;
  }
  if (!names_.insert(text).second) return;  // sizes may round to the same count
  cases_.push_back(
      {std::move(text), std::move(traits), std::move(make), rounds, std::ssize(cases_)});
}

void Catalogue::add_plain(Case plain) {
  const Selection& selection = options_.selection;
  const bool asks_for_others =
      selection.soak_seconds > 0 || selection.network_only || !selection.groups.empty();
  if (selection.preset != Preset::standard || !filter_.matches(plain.name) ||
      (asks_for_others && selection.filter.empty())) {
    return;
  }
  if (!names_.insert(plain.name).second)
    throw UsageError(fmt::format("two benchmarks are named '{}': rename one", plain.name));
  cases_.push_back(std::move(plain));
}

std::vector<Case> Catalogue::take() {
  if (options_.selection.preset == Preset::health) return {};
  add_soak_cases();
  // A soak heats the GPU, which would slow the bursts after it. A prolog ends with the memory test,
  // so that nothing waits for the driver to clear that memory.
  const bool hurries = options_.selection.preset == Preset::prolog;
  std::ranges::stable_partition(cases_, [&](const Case& entry) {
    return entry.traits.soak_seconds == 0 && (!hurries || entry.traits.pacing != Pacing::one_pass);
  });
  for (std::int64_t index = 0; Case& entry : cases_) entry.index = index++;
  const auto possible = [](const Case& entry) { return entry.traits.impossible.empty(); };
  if (std::any_of(cases_.begin(), cases_.end(), possible)) return std::move(cases_);
  if (!first_refusal_.empty()) throw UsageError(first_refusal_);
  if (!left_out_.empty()) return std::move(left_out_);  // so that the run says why none can run
  const std::string& filter = options_.selection.filter;
  if (options_.selection.preset != Preset::standard)
    throw UsageError(
        "no case of the preset fits these flags: see --benchmark_list_tests without them");
  if (filter.empty())
    throw UsageError("no case of the default run fits these flags: add --benchmark_filter");
  const auto ranks = filter_.named_case().value_or(CaseName{}).number("ranks");
  if (ranks && std::cmp_not_equal(*ranks, job_.ranks)) {
    throw UsageError(fmt::format("'{}' needs a job of {}, as from mpirun -np {} or --gpus={}",
                                 filter, counted(*ranks, "rank"), *ranks, *ranks));
  }
  throw UsageError(
      fmt::format("no case matches '{}' with these flags: see --benchmark_list_tests "
                  "--benchmark_filter=all, and --sizes or --shapes for other sizes{}",
                  filter, name_meant(filter, offered_)));
}

}  // namespace assay
