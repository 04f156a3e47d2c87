#include "kernels/memtest.h"

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/core.h>

#include "bench/families.h"
#include "bench/memory/memtest_size.h"
#include "support/core/errors.h"
#include "support/harness/fixture.h"

namespace assay {
namespace {

// Writes the first state, replaces each state by the next once it is checked, and checks the last.
struct MemoryTest {
  std::string_view name;
  MemoryPattern pattern;
  unsigned states;        // every other one is the inverse of the one before
  bool in_cache = false;  // it fills a GPU's L2, and not its memory

  // Only the walking bit moves: through the eight places of each byte, as a one and as a zero.
  MemoryState state(unsigned number) const {
    return {pattern == MemoryPattern::walking_bit ? number / 2 : 0, number % 2 == 1};
  }
};

constexpr auto kMemoryTests = std::to_array<MemoryTest>({
    {"l2", MemoryPattern::random, 16, true},
    {"own_address", MemoryPattern::own_address, 2},
    {"moving_inversions", MemoryPattern::one_word, 3},
    {"random", MemoryPattern::random, 2},
    {"walking_bits", MemoryPattern::walking_bit, 16},
});

constexpr std::uint64_t kWordBytes = sizeof(std::uint64_t);
constexpr std::uint64_t kUnitBytes = 2 * kWordBytes;
constexpr std::uint64_t kUsualOnHost = 256 * kMiB;

class Memtest final : public Fixture {
 public:
  explicit Memtest(const CaseName& name)
      : test_(*std::ranges::find(kMemoryTests, name.operation, &MemoryTest::name)),
        bytes_asked_(name.bytes()),
        on_gpu_(name.on_gpu()) {}

  Work prepare() override {
    Device& where = device(on_gpu_);
    const std::uint64_t evicted =
        options().sanitizer_mode || test_.in_cache ? 0 : 2 * where.cache_bytes();
    const std::uint64_t eviction_count = evicted / kUnitBytes * 2 + 2;
    const auto buffers = allocate(where, {eviction_count * kWordBytes, sizeof(MemoryErrors)});
    errors_ = static_cast<MemoryErrors*>(buffers[1]);
    eviction_ = {static_cast<std::uint64_t*>(buffers[0]), eviction_count, errors_, test_.pattern,
                 0};
    load_kernels();
    allocate_words();
    launches_ = 0;

    const auto moved =
        static_cast<double>(test_.states * (2 * count_ + eviction_count) * kWordBytes);
    // What is free differs between GPUs and in a retest, so the time is that of the whole memory.
    const double bytes =
        gpu_memory_.total > 0 ? static_cast<double>(gpu_memory_.total * 2 * test_.states) : moved;
    Attributes details{{"tested_bytes", std::to_string(count_ * kWordBytes)}};
    if (gpu_memory_.host_free) details["memory"] = "shared with the host";
    if (test_.in_cache) details["cached"] = "it tests the L2, so its rate is not the memory's";
    return {.timed_on = where.gpu(),
            .amount = {.bytes = bytes, .peak = on_gpu_ && evicted > 0 ? gpu().info().pin_gbps : 0},
            .operations_per_launch = moved / bytes,
            .launches_per_sample = 1,
            .details = details};
  }

  void launch() override { run_passes(false); }

  bool has_output() const override { return true; }

  void poison_output() override {
    const MemoryErrors none;
    device(on_gpu_).copy_and_wait(errors_, &none, sizeof none);
  }

  void corrupt_output() override { run_passes(true); }

  std::optional<Mismatch> find_mismatch() override {
    MemoryErrors errors;
    device(on_gpu_).copy_and_wait(&errors, errors_, sizeof errors);
    if (errors.count > 0) return describe(errors);
    if (errors.checks > 0 && errors.checks % test_.states == 0) return std::nullopt;
    return Mismatch{.text = "not every pass over the memory ran", .never_written = true};
  }

  Metrics counters() override {
    const auto pct_of = [&](std::uint64_t total) {
      return 100.0 * static_cast<double>(count_ * kWordBytes) / static_cast<double>(total);
    };
    if (test_.in_cache) return {{"capacity_pct", pct_of(gpu().cache_bytes())}};
    return {{"coverage_pct", pct_of(on_gpu_ ? gpu().info().memory_bytes : host_total_bytes())}};
  }

  std::vector<std::string> warnings() override {
    if (gpu_memory_.total == 0) return {};
    const std::string shortfall = memtest_shortfall(gpu_memory_, count_ * kWordBytes);
    return shortfall.empty() ? std::vector<std::string>{} : std::vector{shortfall};
  }

 private:
  void run(const MemoryPass& pass) {
    on_gpu_ ? memory_pass_on_gpu(gpu(), pass) : memory_pass_on_host(pass);
  }

  // A kernel's first launch takes time and memory, and the timed launch has neither to spare.
  void load_kernels() {
    poison_output();
    MemoryPass pass = eviction_;
    pass.count = 2;
    run(pass);
    pass.checks = true;
    run(pass);
    pass.writes = false;
    run(pass);
    poison_output();
  }

  std::uint64_t bytes_to_test() {
    if (bytes_asked_ > 0) return bytes_asked_;
    if (options().sanitizer_mode) return 100'016;
    if (test_.in_cache) return gpu().cache_bytes();
    if (!on_gpu_) return std::min(kUsualOnHost, host().free_bytes() / 2);
    const GpuInfo& info = gpu().info();
    gpu_memory_ = {
        .total = info.memory_bytes,
        .free = gpu().free_bytes(),
        .ranks = resources().ranks_in_memory,
        .host_free = info.shares_host_memory ? std::optional(host().free_bytes()) : std::nullopt};
    return memtest_bytes(gpu_memory_);
  }

  // Not all that is free can always be had in one piece, and another process may take some first.
  void allocate_words() {
    constexpr std::uint64_t kLeast = 2 * kMiB;
    std::uint64_t bytes = bytes_to_test();
    if (bytes == 0) throw Unavailable("too little of the memory is free to test any");
    for (std::uint64_t less = 32 * kMiB;; less *= 2) {
      try {
        count_ = bytes / kUnitBytes * 2;
        words_ = static_cast<std::uint64_t*>(allocate(device(on_gpu_), {bytes}).front());
        return;
      } catch (const Unavailable&) {
        if (bytes_asked_ > 0 || bytes < less + kLeast) throw;
        bytes -= less;
      }
    }
  }

  // Writing twice the last cache's size elsewhere sends what was written to DRAM, and makes the
  // next pass read it from there.
  void run_passes(bool flips_a_bit) {
    MemoryPass pass{words_, count_, errors_, test_.pattern, hash_of(own_seed(), launches_++)};
    for (unsigned number = 0; number <= test_.states; ++number) {
      pass.checks = number > 0;
      pass.writes = number < test_.states;
      pass.descends = test_.pattern == MemoryPattern::one_word && number == 2;
      pass.before = pass.after;
      pass.after = test_.state(number);
      run(pass);
      if (flips_a_bit && number == 0) flip_a_bit();
      if (pass.writes) run(eviction_);
    }
  }

  void flip_a_bit() {
    constexpr std::uint64_t kBit = std::uint64_t{1} << 41U;
    Device& where = device(on_gpu_);
    const std::uint64_t word = read_element(where, DataType::u64, words_, count_ / 2);
    write_element(where, DataType::u64, words_, count_ / 2, word ^ kBit);
  }

  Mismatch describe(const MemoryErrors& errors) const {
    const auto address = std::bit_cast<std::uintptr_t>(words_ + errors.index);
    return {.text = fmt::format("address {:#x} (byte {} of {} tested): expected {:#018x}, actual "
                                "{:#018x} ({} wrong {}, in bits {:#018x})",
                                address, errors.index * kWordBytes, count_ * kWordBytes,
                                errors.expected, errors.actual, errors.count,
                                errors.count == 1 ? "read" : "reads", errors.bits),
            .count = errors.count,
            .index = errors.index,
            .address = address,
            .expected_bits = errors.expected,
            .actual_bits = errors.actual};
  }

  MemoryTest test_;
  std::uint64_t bytes_asked_;  // 0 for all that is free
  bool on_gpu_;
  GpuMemory gpu_memory_;  // empty unless it tests all that a GPU has free
  std::uint64_t* words_ = nullptr;
  std::uint64_t count_ = 0;
  MemoryErrors* errors_ = nullptr;
  MemoryPass eviction_{};
  std::uint64_t launches_ = 0;
};

}  // namespace

void add_memtest(Catalogue& catalogue) {
  const auto sizes = [&](const CaseName& outer) {
    AxisValues values;
    for (const auto size : catalogue.sizes({.awkward = {}, .buffers = 1}, outer))
      values.emplace_back(size.bytes < kUnitBytes ? size.bytes
                                                  : size.bytes / kUnitBytes * kUnitBytes);
    if (outer.operation == "l2")
      return outer.on_gpu() && values.empty() ? AxisValues{""} : AxisValues{};
    return values.empty() ? AxisValues{""} : values;
  };
  const auto adjust = [&](const CaseName& name, CaseTraits& traits) {
    traits.quick &= name.on_gpu() || !catalogue.job().no_gpu.empty();
    // Random data is a hash of the address, so it finds both wrong addresses and wrong bits.
    if (name.operation == "random" || catalogue.options().sanitizer_mode)
      traits.presets = {Preset::standard, Preset::prolog, Preset::acceptance};
    if (name.operation == "l2") {
      traits.presets.push_back(Preset::prolog);
      traits.description = {Scope::device, Component::memory, Steadiness::variable};  // by 3%
    }
    if (name.value("bytes") && name.bytes() < kUnitBytes)
      traits.impossible = "the memory test needs 16 bytes or more";
  };
  catalogue.declare<Memtest>(
      {.name = {.family = "memtest", .type = "u64"},
       .description = {Scope::device, Component::memory, Steadiness::steady},
       .axes = {catalogue.where_axis(), {"operation", names_in(kMemoryTests)}, {"bytes", sizes}},
       .traits = {.presets = {Preset::acceptance},
                  .pacing = Pacing::one_pass,
                  .soak_role = SoakRole::turn},
       .adjust = adjust});
}

}  // namespace assay
