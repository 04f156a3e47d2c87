// The functions of release 1.0 that have been replaced, in terms of what replaced them.

#include <utility>

#include "support/harness/catalogue.h"
#include "support/harness/workload.h"
#include "support/release_1_0/aliases.h"

namespace assay {

Finding verify(const Region& region) {
  const auto mismatch = find_mismatch_in(region);
  return mismatch ? Finding(mismatch->text) : std::nullopt;
}

// A fixture overrides either check() or find_mismatch(), so validation goes through both.
std::optional<Mismatch> Workload::validate(bool keep_inputs) {
  found_.reset();
  const Finding text = keep_inputs ? check_and_keep_inputs() : check();
  if (!text) return std::nullopt;
  Mismatch mismatch = found_.value_or(Mismatch{});
  mismatch.text = *text;
  return mismatch;
}

Finding Workload::check() {
  found_ = find_mismatch();
  return found_ ? Finding(found_->text) : std::nullopt;
}

Finding Workload::check_and_keep_inputs() {
  found_ = find_mismatch_keeping_inputs();
  return found_ ? Finding(found_->text) : std::nullopt;
}

// These only ever spared a family some work, so "yes" is always a right answer.
// NOLINTBEGIN(readability-convert-member-functions-to-static,performance-unnecessary-value-param)
bool Catalogue::may_select(CaseName /*name*/, const CaseTraits& /*traits*/) const { return true; }
bool NameFilter::may_match_like(const std::string& /*name*/) const { return true; }
// NOLINTEND(readability-convert-member-functions-to-static,performance-unnecessary-value-param)

std::vector<Catalogue::Size> Catalogue::sizes(const std::vector<std::uint64_t>& all,
                                              const std::vector<std::uint64_t>& quick,
                                              const std::vector<std::uint64_t>& awkward) const {
  return sizes({all, quick, awkward}, {.where = job_.no_gpu.empty() ? job_.vendor : "host"});
}

void Gpu::copy_beside(void* to, const void* from, std::uint64_t bytes,
                      const std::function<void()>& other) {
  if (!stream_beside_) stream_beside_ = make_stream();
  stream_beside_->wait_for(main_stream());
  other();
  stream_beside_->copy(to, from, bytes);
  main_stream().wait_for(*stream_beside_);
}

std::function<void()> Gpu::capture(const std::function<void()>& work) {
  if (!stream_beside_) stream_beside_ = make_stream();  // which a capture would forbid
  return main_stream().capture(work);
}

void Gpu::queue_timed(const std::function<void()>& work, bool hold) {
  if (!timer_) timer_ = main_stream().make_timer();
  timer_->queue(work, hold && !timer_->hold_timed_out());
}

std::optional<double> Gpu::elapsed_ns() { return timer_ ? timer_->elapsed_ns() : std::nullopt; }

}  // namespace assay
