#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "support/core/collectives/rounds.h"
#include "support/core/results/case_name.h"
#include "support/harness/job.h"

namespace assay {

class Fixture;

using MakeFixture = std::function<std::unique_ptr<Fixture>()>;

// What a family says about a case, besides its name.
struct CaseTraits {
  bool quick = false;        // runs when there is no filter
  bool uses_gpu = false;     // on this rank
  bool among_ranks = false;  // communicates, so --groups applies
  bool in_pairs = false;     // point to point
  double soak_seconds = 0;

  // A rare part must be asked for: by its flag, or by a filter that singles it out.
  bool rare_where = false;
  bool rare_type = false;
  bool rare_op = false;

  std::string unavailable;  // why this machine cannot run it
  std::string impossible;   // why no machine could
};

struct Case {
  std::string name;
  CaseTraits listing;
  MakeFixture make;
  std::shared_ptr<const std::vector<Round>> rounds;  // null if all ranks work as one
  std::int64_t index = 0;

  bool paces_itself() const { return rounds != nullptr || listing.soak_seconds > 0; }
};

// Families add every case that they know; those that the flags select are kept.
class Catalogue {
 public:
  template <class Item>
  struct Offer {
    Item item;
    bool rare;
  };
  struct Size {
    std::uint64_t bytes;
    bool quick;
  };

  Catalogue(const Options& options, const Job& job);

  const Options& options() const { return options_; }
  const Job& job() const { return job_; }

  // The flag's values if it was given, else all that are `known`, rare unless `usual`.
  std::vector<Offer<DataType>> types(const std::vector<DataType>& known,
                                     const std::vector<DataType>& usual) const;
  std::vector<Offer<ReduceOp>> ops() const;

  // --sizes if it was given; in sanitizer mode the `awkward` ones; else `all`.
  std::vector<Size> sizes(const std::vector<std::uint64_t>& all,
                          const std::vector<std::uint64_t>& quick,
                          const std::vector<std::uint64_t>& awkward) const;

  // False if no size of this case would be selected, which spares naming them all.
  bool may_select(CaseName name, const CaseTraits& listing) const;

  void add(CaseName name, CaseTraits listing, MakeFixture make);

  template <class Kind, class... Parameters>
  void add(CaseName name, CaseTraits listing, const Parameters&... parameters) {
    add(std::move(name), std::move(listing), [=] { return std::make_unique<Kind>(parameters...); });
  }

  // Throws UsageError if nothing that could run was selected.
  std::vector<Case> take();

 private:
  bool selects(const CaseName& name, const CaseTraits& listing) const;

  const Options& options_;
  const Job& job_;
  NameFilter filter_;
  std::shared_ptr<const std::vector<Round>> group_rounds_;
  std::shared_ptr<const std::vector<Round>> pair_rounds_;
  std::vector<Case> cases_;
  std::set<std::string> names_;
  std::string first_refusal_;
};

using Family = void (*)(Catalogue&);

}  // namespace assay
