#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "support/harness/job.h"
#include "support/validation/region.h"
#include "support/validation/tolerance.h"

// The part of a fixture that a workload writes: prepare() and launch(), and more only if it must.
//
//   Work prepare() override {
//     data_ = allocate(gpu(), {bytes_}).front();
//     output({&gpu(), data_, bytes_, Constant{DataType::u8, 7}});
//     return {.timed_on = &gpu(), .amount = {.bytes = static_cast<double>(bytes_)}};
//   }
//   void launch() override { cudaMemsetAsync(data_, 7, bytes_, gpu().stream()); }
//
// "The life of a fixture" in docs/architecture.md gives the order of the calls.
namespace assay {

class Communicator;

// What one operation amounts to, for its rates.
struct Amount {
  double bytes = 0;
  double flops = 0;
  double peak = 0;             // GB/s or TFLOPS; 0 if unknown
  bool is_collective = false;  // its bytes give algbw, and with a factor, busbw
  double bus_factor = 0;
  double messages = 0;
};

// What a workload tells the harness about its operation.
struct Work {
  Gpu* timed_on = nullptr;  // events on this GPU's stream; the steady clock if null
  Amount amount;
  double operations_per_launch = 1;
  std::uint64_t launches_per_sample = 0;  // 0 leaves it to the harness
  bool can_hold_stream = true;            // false if a launch may wait for the GPU
  bool communicates = false;              // ranks meet before each sample
  // Set this if the operation itself keeps the ranks together, as a ping-pong does. They then meet
  // only before the first of a run of samples.
  bool keeps_step = false;
  bool barrier_after_each = false;  // each launch is timed alone, as in OSU
  bool overlaps = false;            // launch_around() is worth measuring
  bool repeatable = true;           // false if only a launch straight after reset() is right
  bool needs_rest = false;          // its best rate comes only from a cool GPU
  std::size_t candidates = 0;       // for choose(); the harness keeps the fastest
  Attributes details;
};

class Workload {
 public:
  struct Setting {
    const Options* options = nullptr;
    RankResources* resources = nullptr;
    Communicator* communicator = nullptr;
    std::function<void()> note_progress = [] {};
    std::function<void(const std::function<void()>&)> wait_for_others = [](auto& call) { call(); };
  };

  Workload() = default;
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  virtual ~Workload() = default;

  // Called by the harness.
  void attach(Setting setting) { setting_ = std::move(setting); }
  void release();  // all that it was given to keep, last first
  void reset();    // poisons the output, and restores the inputs that lie in it

  virtual void connect() {}    // collective set-up, before prepare()
  virtual Work prepare() = 0;  // allocates, and declares inputs and outputs; no communication
  virtual void launch() = 0;   // queues the operation on the GPU's stream, or performs it

  virtual std::string choose(std::size_t /*candidate*/) { return {}; }  // returns its description
  virtual void poll() {}            // while the GPU is awaited; throws on an asynchronous error
  virtual void await_launches() {}  // timed on the host: waits for what launch() only started
  virtual void launch_around(const std::function<void()>& /*compute*/) { launch(); }
  virtual void launch_for_check() { launch(); }  // for work that is not repeatable

  // With Turns::each_pair, before this rank's launches with that rank. False leaves the pair out.
  virtual bool begin_turn(int /*partner*/) { return true; }

  // These act on the declared regions, unless a workload has checks of another kind.
  virtual bool has_output() const { return !outputs_.empty(); }
  virtual void poison_output();  // first called after the warm-up
  virtual std::optional<Mismatch> find_mismatch();

  // A soak launches again after each check. Override this if find_mismatch() changes the inputs.
  virtual std::optional<Mismatch> find_mismatch_keeping_inputs() { return find_mismatch(); }

  // What the workload itself observed, asked for after the validation. Counters reduce over ranks
  // as metrics.h has it. A warning is a sentence that does not fail the case.
  virtual Metrics counters() { return {}; }
  virtual std::vector<std::string> warnings() { return {}; }
  virtual Attributes details() { return {}; }  // those that prepare() could not know yet

  // For --inject. Unless slow_down() returns true, the harness doubles each sample's time.
  virtual void corrupt_output();
  virtual bool slow_down() { return false; }

 protected:
  const Options& options() const { return *setting_.options; }
  RankResources& resources() const { return *setting_.resources; }
  Communicator& communicator() const { return *setting_.communicator; }
  Device& host() const { return *resources().host; }
  Gpu& gpu() const;  // throws Unavailable if there is none
  Device& device(bool on_gpu) const { return on_gpu ? gpu() : host(); }

  void note_progress() const { setting_.note_progress(); }  // keeps the watchdog off a long step

  // For a collective call during validation, so that the watchdog names the rank that is late.
  void wait_for_others(const std::function<void()>& call) const { setting_.wait_for_others(call); }

  // The same on all ranks, for data that they exchange; or this rank's own.
  std::uint64_t shared_seed() const { return hash_of(options().seed, 0); }
  std::uint64_t own_seed() const;

  // Throws Unavailable, with the total, unless all fit.
  std::vector<void*> allocate(Device& device, const std::vector<std::uint64_t>& sizes);

  // Until the case ends.
  template <class Pointer>
  auto* keep(Pointer owner) {
    auto* kept = owner.get();
    kept_.emplace_back(std::move(owner));
    return kept;
  }

  void input(const Region& region);           // filled now
  void restored_input(const Region& region);  // and after each poisoning, for work in place
  void output(const Region& region);          // poisoned, then checked
  void output_within(const Tolerance& tolerance, const RoundedRegion& region);

 private:
  struct Output {
    std::function<void()> poison;
    std::function<std::optional<Mismatch>()> find_mismatch;
    std::function<void()> corrupt;
  };

  Setting setting_;
  std::vector<std::shared_ptr<void>> kept_;
  std::vector<Region> restored_;
  std::vector<Output> outputs_;
};

}  // namespace assay
