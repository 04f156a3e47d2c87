// A CUDA kernel of your own, checked against a reference on the host. Assay supplies the flags, the
// timing and the result file, and `assay check`, `compare` and `report` take the result as it is.

#include <cmath>

#include <assay.h>

namespace {

using namespace assay;

constexpr unsigned kThreads = 256;

__global__ void softplus(float* y, const float* x, std::uint64_t count) {
  const std::uint64_t i = std::uint64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) y[i] = log1pf(expf(x[i]));
}

class Softplus final : public Fixture {
 public:
  explicit Softplus(const CaseName& name) : count_(name.bytes() / sizeof(float)) {}

  Work prepare() override {
    const std::uint64_t bytes = count_ * sizeof(float);
    buffers_ = allocate(gpu(), {bytes, bytes});
    const Uniform x{DataType::f32, own_seed()};  // in (-1, 1)
    input({&gpu(), buffers_[0], count_, x});
    const auto reference = [x](std::uint64_t i) {
      return std::log1p(std::exp(decode(x.type, x.bits(i))));
    };
    output_within({.relative = 1e-6}, {&gpu(), buffers_[1], count_, DataType::f32, reference});
    return {.timed_on = &gpu(), .amount = {.bytes = 2.0 * static_cast<double>(bytes)}};
  }

  void launch() override {
    softplus<<<count_ / kThreads + 1, kThreads, 0, gpu().stream()>>>(
        static_cast<float*>(buffers_[1]), static_cast<float*>(buffers_[0]), count_);
  }

 private:
  std::uint64_t count_;
  std::vector<void*> buffers_;
};

void add_softplus(Catalogue& catalogue) {
  catalogue.declare<Softplus>({
      .name = {"example", "softplus", "cuda", "f32"},
      .description = {Scope::device, Component::memory, Steadiness::steady},
      .axes = {catalogue.size_axis({.all = size_range(kMiB, kGiB), .usual = {256 * kMiB}})},
  });
}

}  // namespace

int main(int argc, char** argv) {
  return run_suite({.families = {add_softplus}}, {argv + 1, argv + argc});
}
