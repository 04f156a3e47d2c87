#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "support/harness/axis.h"
#include "support/harness/case.h"
#include "support/harness/job.h"

// Families declare every case that they know, and the catalogue keeps those that the flags select.
// This declares user/fill/cuda/f32/bytes:N at 11 sizes, of which 1 GiB runs by default:
//
//   void add_fill(Catalogue& catalogue) {
//     catalogue.declare<Fill>({
//         .name = {"user", "fill", catalogue.job().vendor, "f32"},
//         .description = {Scope::device, Component::memory, Steadiness::steady},
//         .axes = {catalogue.size_axis({.all = size_range(kMiB, kGiB), .usual = {kGiB}})},
//     });
//   }
//
// The fixture Fill is constructed from the CaseName, and reads its parameters there.
namespace assay {

struct FamilySpec {
  CaseName name;  // the parts that all its cases share

  // The catalogue narrows this for each case. A device's case that runs on the host describes the
  // host's CPU, and Component::network becomes whatever lies between the ranks of this job.
  Description description{};

  std::vector<Axis> axes{};  // the last varies fastest
  CaseTraits traits{};
  std::function<void(const CaseName&, CaseTraits&)> adjust{};  // for what holds of some cases only
};

// A family's sizes in bytes, which --sizes replaces.
struct SizeRange {
  std::vector<std::uint64_t> all;
  std::vector<std::uint64_t> usual{};
  std::vector<std::uint64_t> awkward{4100};  // small and unaligned, for sanitizer mode
  double buffers = 2;                        // of that size, which together make up a --sizes=90%
};

class Catalogue {
 public:
  struct Size {
    std::uint64_t bytes;
    bool quick;
  };

  // `on_progress` is called now and then, since thousands of sizes take seconds to go through.
  Catalogue(const Options& options, const Job& job, std::function<void()> on_progress = {});

  const Options& options() const { return options_; }
  const Job& job() const { return job_; }

  Axis where_axis() const;  // the GPU, then the host
  Axis size_axis(SizeRange range) const;

  // --types or --ops if it was given. Else all that are known, rare unless they are usual.
  Axis type_axis(const std::vector<DataType>& known, const std::vector<DataType>& usual) const;
  Axis op_axis() const;

  // The values behind size_axis(), for a family that makes an axis of its own from them.
  std::vector<Size> sizes(const SizeRange& range, const CaseName& outer) const;

  using MakeFromName = std::function<std::unique_ptr<Fixture>(const CaseName&)>;
  void declare(const FamilySpec& family, const MakeFromName& make);

  // Each fixture is Kind(name, arguments...).
  template <class Kind, class... Arguments>
  void declare(const FamilySpec& family, const Arguments&... arguments) {
    declare(family,
            [=](const CaseName& name) { return std::make_unique<Kind>(name, arguments...); });
  }

  // Adds a single case.
  void add(CaseName name, CaseTraits traits, MakeFixture make);

  template <class Kind, class... Arguments>
  void add(CaseName name, CaseTraits traits, const Arguments&... arguments) {
    add(std::move(name), std::move(traits), [=] { return std::make_unique<Kind>(arguments...); });
  }

  void add_plain(Case plain);  // the harness calls it for each plain BENCHMARK()

  // Throws UsageError if nothing that could run was selected.
  std::vector<Case> take();

 private:
  struct Walk;
  struct SoakLoad {
    CaseName name;
    CaseTraits traits;
    MakeFixture make;
  };

  void walk_axes(Walk& walk, std::size_t depth);
  void add_combination(Walk& walk);
  bool crosses_hosts() const;
  void complete(const CaseName& name, CaseTraits& traits) const;
  void offer_to_soak(const CaseName& name, const CaseTraits& traits, const MakeFixture& make);
  void add_soak_cases();
  // Marks the case as impossible where the job is too small for a round.
  std::shared_ptr<const std::vector<Round>> plan_rounds(CaseTraits& traits) const;
  void keep_if_selected(CaseName name, CaseTraits traits, MakeFixture make);
  bool selects(const CaseName& name, const CaseTraits& traits) const;

  const Options& options_;
  const Job& job_;
  NameFilter filter_;
  std::function<void()> on_progress_;
  std::shared_ptr<const std::vector<Round>> group_rounds_;
  std::shared_ptr<const std::vector<Round>> pair_rounds_;
  std::shared_ptr<const std::vector<Round>> network_rounds_;  // those pairs that span hosts
  std::vector<Case> cases_;
  std::vector<Case> left_out_;  // of the preset, as unavailable
  std::vector<SoakLoad> soak_loads_;
  std::set<std::string> names_;
  std::string first_refusal_;
  std::vector<CaseName> offered_;  // one for each operation, place and type, for "did you mean"
};

using Family = void (*)(Catalogue&);

}  // namespace assay
