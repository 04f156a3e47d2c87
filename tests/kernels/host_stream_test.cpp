#include <gmock/gmock.h>

#include "kernels/stream.h"
#include "support/device/host.h"
#include "support/validation/region.h"

namespace assay {
namespace {

template <class Real>
void expect_right(std::size_t code, std::uint64_t count, bool streaming) {
  Host host(1, 0);
  const auto values = [](int x, int y) { return Linear<Real>{3, kStreamSumBits, x, y}; };
  const Buffer x = host.allocate(count * sizeof(Real));
  const Buffer y = host.allocate(count * sizeof(Real));
  const Buffer out = host.allocate(count * sizeof(Real));
  fill({&host, x.get(), count, values(1, 0)});
  fill({&host, y.get(), count, values(0, 1)});
  const auto run = [&](StreamOp op, void* to) {
    stream_on_host({op, Linear<Real>::type, count, to, x.get(), y.get()}, streaming, code);
  };
  for (const auto& [op, expected] : {std::pair{StreamOp::copy, values(1, 0)},
                                     {StreamOp::scale, values(3, 0)},
                                     {StreamOp::add, values(1, 1)},
                                     {StreamOp::triad, values(1, 3)}}) {
    run(op, out.get());
    EXPECT_EQ(find_mismatch_in({&host, out.get(), count, expected}), std::nullopt);
  }
  double expected = 0;
  for (std::uint64_t i = 0; i < count; ++i) expected += values(0, 0).x(i) * values(0, 0).y(i);
  double dot = 0;
  run(StreamOp::dot, &dot);
  EXPECT_EQ(dot, expected);
}

TEST(HostStream, IsRightInEveryVectorCodeAtAwkwardLengths) {
  const auto codes = host_vector_codes();
  ASSERT_EQ(codes.back(), "portable");
  for (std::size_t code = 0; code < codes.size(); ++code) {
    for (const std::uint64_t count : {1, 15, 16, 17, 1023, 100'003}) {
      SCOPED_TRACE(codes[code] + " " + std::to_string(count));
      for (const bool streaming : {false, true}) {
        expect_right<float>(code, count, streaming);
        expect_right<double>(code, count, streaming);
      }
    }
  }
}

}  // namespace
}  // namespace assay
