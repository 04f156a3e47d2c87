// A program written against release 1.0. It is frozen: if it stops building, mend Assay.

#include <assay.h>

namespace {

using namespace assay;

class HostCopy final : public Fixture {
 public:
  explicit HostCopy(std::uint64_t bytes) : bytes_(bytes) {}

  void connect() override { team().barrier(); }

  Work prepare() override {
    const Rig& own = rig();
    const Pace& pace = options().pace;
    buffers_ = allocate(*own.host, {bytes_, bytes_});
    const Moved data{DataType::u8, own_seed(), team().rank()};
    source_ = {&host(), buffers_[0], bytes_, data};
    input(source_);
    output({&device(false), buffers_[1], bytes_, data});
    return {.amount = {.bytes = static_cast<double>(bytes_)},
            .candidates = 2,
            .details = Facts{{"repetitions", std::to_string(pace.repetitions)}}};
  }

  std::string choose(std::size_t candidate) override { return std::to_string(candidate); }
  void launch() override { host().copy(buffers_[1], buffers_[0], bytes_); }

  Finding check() override {
    if (const std::optional<std::string> changed = verify(source_)) return "input: " + *changed;
    const Finding finding = Fixture::check();
    return finding ? Finding("the client says " + *finding) : std::nullopt;
  }

  std::optional<std::string> check_and_keep_inputs() override { return check(); }

 private:
  std::uint64_t bytes_;
  std::vector<void*> buffers_;
  Region source_{};
};

class GpuCopies final : public Fixture {
 public:
  Work prepare() override {
    void* stream = gpu().stream();
    if (stream == nullptr || gpu().scratch() == nullptr || gpu().info().name.empty())
      throw GpuFault("not active");
    pinned_ = keep(gpu().allocate_pinned(kMiB));
    buffers_ = allocate(gpu(), {kMiB, kMiB});
    const Constant data{DataType::u8, 7};
    input({&host(), pinned_, kMiB, data});
    for (void* buffer : buffers_) output({&gpu(), buffer, kMiB, data});
    replay_ = gpu().capture([this] { gpu().copy(buffers_[0], pinned_, kMiB); });
    gpu().queue_timed(replay_, false);
    while (!gpu().elapsed_ns()) continue;
    return {&gpu(), {2.0 * kMiB}};
  }

  void launch() override { gpu().copy_beside(buffers_[1], pinned_, kMiB, replay_); }

 private:
  void* pinned_ = nullptr;
  std::vector<void*> buffers_;
  std::function<void()> replay_;
};

class Lines final : public Display {
 public:
  explicit Lines(Print print) : print_(std::move(print)) {}

  void begin(const Result& result, const std::vector<std::string>& /*names*/) override {
    const RankInfo& rank = result.ranks.front();
    const Figures& figures = rank.figures;
    print_(rank_label(result, 0) + fact_or(rank.facts, "cpu") + std::to_string(figures.size()) +
           "\n");
  }
  void show(const Result& /*result*/, const std::vector<Row>& rows) override {
    const Row& row = rows.front();
    print_(CaseName::parse(row.run_name)->where + " " + format_time(row.time_ns) + "\n");
  }
  void show(const Result& /*result*/, const Failure& failure) override {
    print_(failure.reason + "\n");
  }
  void show(const Result& /*result*/, const Absence& absence) override {
    print_(absence.reason + "\n");
  }
  void end(const Result& result, const Verdict& /*verdict*/) override {
    print_(verdict_on(result).line + "\n");
  }

 private:
  Print print_;
};

void add_cases(Catalogue& catalogue) {
  const Job& job = catalogue.job();
  for (const auto [type, rare] : catalogue.types(all_data_types(), {DataType::u8})) {
    for (const Catalogue::Size size : catalogue.sizes(size_range(kKiB, kMiB), {kMiB}, {4099})) {
      CaseName name{"client", "copy", "host", std::string(name_of(type))};
      name.with("bytes", size.bytes);
      const Listing listing{.quick = size.quick, .among_ranks = true, .rare_type = rare};
      if (catalogue.may_select(name, listing)) catalogue.add<HostCopy>(name, listing, size.bytes);
    }
  }
  catalogue.add({"client", "copies", job.vendor, "u8"},
                Listing{true, true, false, false, 0, false, false, false, job.no_gpu, ""},
                [] { return std::make_unique<GpuCopies>(); });

  const Case entry{"name", Listing{.quick = true}, MakeFixture{}};
  const NameFilter filter("^na");
  if (!entry.listing.quick || entry.paces_itself() || !filter.matches(entry.name) ||
      !filter.may_match_like(entry.name) || pair_rounds(2, 1).size() != 1) {
    throw UsageError("the catalogue's types have changed");
  }
}

}  // namespace

int main(int argc, char** argv) {
  const Family family = add_cases;
  const MakeDisplay display = [](Display::Print print) {
    return std::make_unique<Lines>(std::move(print));
  };
  return run_suite({{family}, Facts{{"client", "1"}}, display}, {argv + 1, argv + argc});
}
