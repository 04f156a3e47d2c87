#include "support/validation/gemm_check.h"

#include <gmock/gmock.h>

#include "kernels/gemm.h"
#include "tests/common/devices.h"
#include "tests/support/validation/mismatch_text.h"

namespace assay::test {
namespace {

using testing::HasSubstr;
using testing::Optional;

// A real product, and a check whose multiplication a test can spoil.
struct Product {
  Product(Device& device, const GemmProblem& its_problem)
      : problem(its_problem),
        a(device.allocate(8 * problem.a_count())),
        b(device.allocate(8 * problem.b_count())),
        c(device.allocate(8 * problem.c_count())),
        check(device, problem, {a.get(), b.get(), c.get()}, 1, [this] { multiply(); }) {
    const GemmBuffers buffers{a.get(), b.get(), c.get()};
    multiplier = device.gpu() == nullptr ? host_multiplier(problem, buffers)
                                         : gpu_multiplier(*device.gpu(), problem, buffers);
    multiply();
    check.remember_product();
  }

  void multiply() {
    if (!omitted) multiplier->multiply();
    if (corrupted) check.corrupt_product();
  }

  GemmProblem problem;
  Buffer a;
  Buffer b;
  Buffer c;
  GemmCheck check;
  std::unique_ptr<Multiplier> multiplier;
  bool omitted = false;
  bool corrupted = false;
};

class GemmChecks : public DeviceTest {
 protected:
  // K is large enough to make A sparse for the narrow types.
  void for_each_precision(const std::function<void(Product&)>& test) {
    for (const Precision& precision : kPrecisions) {
      const Gpu* gpu = device->gpu();
      if (gpu == nullptr ? !precision.on_host : gpu->info().capability < precision.least_capability)
        continue;
      SCOPED_TRACE(name_of(precision.input));
      Product product(*device, {precision, true, false, 48, 32, 4112, 3});
      test(product);
    }
  }
};

TEST_P(GemmChecks, PassARightProduct) {
  for_each_precision([](Product& product) {
    EXPECT_EQ(product.check.check_sample(), std::nullopt);
    EXPECT_EQ(product.check.compare_with_remembered(), std::nullopt);
    EXPECT_EQ(product.check.check_exactly(), std::nullopt);
  });
}

TEST_P(GemmChecks, EachCatchAnOmittedProduct) {
  for_each_precision([](Product& product) {
    product.omitted = true;
    product.check.poison_product();
    EXPECT_NE(product.check.check_sample(), std::nullopt);
    EXPECT_NE(product.check.compare_with_remembered(), std::nullopt);
    EXPECT_THAT(text_of(product.check.check_exactly()),
                Optional(HasSubstr("index 0 (row 0, column 0)")));
  });
}

TEST_P(GemmChecks, CatchTheLowestBitOfOneTimedElement) {
  for_each_precision([](Product& product) {
    product.check.corrupt_product();
    EXPECT_THAT(text_of(product.check.compare_with_remembered()),
                Optional(HasSubstr("index 2304 (row 0, column 16): expected ")));
  });
}

TEST_P(GemmChecks, CatchOneElementThatIsWrongInEveryLaunch) {
  for_each_precision([](Product& product) {
    product.corrupted = true;
    EXPECT_THAT(text_of(product.check.check_exactly()),
                Optional(HasSubstr("index 2304 (row 0, column 16): expected ")));
  });
}

TEST_P(GemmChecks, DoNotTakeTf32ForF32) {
  Product product(*device, {kPrecisions[1], false, false, 16, 16, 16});
  const GemmBuffers buffers{product.a.get(), product.b.get(), product.c.get()};
  GemmCheck cut_to_tf32(*device, product.problem, buffers, 1, [&] {
    for (std::uint64_t i = 0; i < product.problem.a_count(); ++i) {
      const std::uint64_t bits = read_element(*device, DataType::f32, buffers.a, i);
      write_element(*device, DataType::f32, buffers.a, i, bits & ~low_bits(13));
    }
    product.multiply();
  });
  EXPECT_NE(cut_to_tf32.check_exactly(), std::nullopt);
}

ASSAY_ON_HOST_AND_GPU(GemmChecks);

}  // namespace
}  // namespace assay::test
