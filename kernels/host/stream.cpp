#include "kernels/stream.h"

#include <algorithm>
#include <cstring>

#include <omp.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "support/core/lists.h"

namespace assay {
namespace {

constexpr std::uint64_t kLineBytes = 64;
constexpr std::uint64_t kPrefetchLines = 32;

// Each instruction set is a vector width and a way to store past the cache.
struct Portable {
  static constexpr int kBytes = 16;
  static void stream(void* to, const void* from) { std::memcpy(to, from, kBytes); }
  static void fence() {}
};

#ifdef __x86_64__
struct Sse2 {
  static constexpr int kBytes = 16;
  static void stream(void* to, const void* from) {
    _mm_stream_si128(static_cast<__m128i*>(to), *static_cast<const __m128i*>(from));
  }
  static void fence() { _mm_sfence(); }
};

struct Avx2 : Sse2 {
  static constexpr int kBytes = 32;
  [[gnu::target("avx2")]] static void stream(void* to, const void* from) {
    _mm256_stream_si256(static_cast<__m256i*>(to), *static_cast<const __m256i*>(from));
  }
};

struct Avx512 : Sse2 {
  static constexpr int kBytes = 64;
  [[gnu::target("avx512f")]] static void stream(void* to, const void* from) {
    _mm512_stream_si512(static_cast<__m512i*>(to), *static_cast<const __m512i*>(from));
  }
};
#endif

struct Share {
  const StreamCall& call;
  std::uint64_t begin;
  std::uint64_t end;
  bool streaming_stores;
};

constexpr bool reads_y(StreamOp op) {
  return op == StreamOp::add || op == StreamOp::triad || op == StreamOp::dot;
}

template <StreamOp Op, class Real, class Value>
void apply(Value& result, const Real* x, const Real* y) {
  Value other{};
  if constexpr (Op == StreamOp::write) result = other + Real{kStreamScalar};
  if constexpr (Op != StreamOp::write) std::memcpy(&result, x, sizeof result);
  if constexpr (reads_y(Op)) std::memcpy(&other, y, sizeof other);
  if constexpr (Op == StreamOp::scale) result *= Real{kStreamScalar};
  if constexpr (Op == StreamOp::add) result += other;
  if constexpr (Op == StreamOp::triad) result += Real{kStreamScalar} * other;
  if constexpr (Op == StreamOp::dot) result *= other;
}

// GCC drops a call that only prefetches, unless it is inlined first.
template <StreamOp Op>
[[gnu::always_inline]] inline void prefetch_inputs(const void* x, const void* y) {
  if constexpr (Op != StreamOp::write) __builtin_prefetch(x, 0, 2);
  if constexpr (reads_y(Op)) __builtin_prefetch(y, 0, 2);
}

// What is left after the last whole line.
template <StreamOp Op, class Real>
double run_rest(Real* out, const Real* x, const Real* y, std::uint64_t begin, std::uint64_t end) {
  double sum = 0;
  for (std::uint64_t i = begin; i < end; ++i) {
    Real value;
    apply<Op>(value, x + i, y + i);
    sum += value;
    if constexpr (Op != StreamOp::dot && Op != StreamOp::read) out[i] = value;
  }
  return sum;
}

template <class Isa, StreamOp Op, class Real>
double run_share(const Share& share) {
  using Vector [[gnu::vector_size(Isa::kBytes)]] = Real;
  constexpr std::uint64_t kLanes = Isa::kBytes / sizeof(Real);
  constexpr std::uint64_t kLine = kLineBytes / sizeof(Real);
  constexpr std::uint64_t kExactRun = 64 * kLine;  // whose partial sums f32 still holds
  constexpr bool kSums = Op == StreamOp::dot || Op == StreamOp::read;
  const auto* x = static_cast<const Real*>(share.call.x);
  const auto* y = reads_y(Op) ? static_cast<const Real*>(share.call.y) : x;
  auto* out = static_cast<Real*>(share.call.out);
  const bool streaming = share.streaming_stores;
  const std::uint64_t last = share.end - 1;
  const std::uint64_t lines_end = share.end - (share.end - share.begin) % kLine;
  double sum = 0;
  for (std::uint64_t run = share.begin; run < lines_end; run += kExactRun) {
    Vector partial{};
    for (std::uint64_t line = run; line < std::min(lines_end, run + kExactRun); line += kLine) {
      const std::uint64_t ahead = std::min(last, line + kPrefetchLines * kLine);
      prefetch_inputs<Op>(x + ahead, y + ahead);
      for (std::uint64_t i = line; i < line + kLine; i += kLanes) {
        Vector value;
        apply<Op>(value, x + i, y + i);
        if constexpr (kSums) {
          partial += value;
        } else {
          streaming ? Isa::stream(out + i, &value)
                    : void(std::memcpy(out + i, &value, sizeof value));
        }
      }
    }
    for (std::uint64_t lane = 0; kSums && lane < kLanes; ++lane) sum += partial[lane];
  }
  sum += run_rest<Op>(out, x, y, lines_end, share.end);
  Isa::fence();
  return sum;
}

template <class Isa, class Real>
double run_op(const Share& share) {
  switch (share.call.op) {  // clang-format off
    case StreamOp::copy:  return run_share<Isa, StreamOp::copy, Real>(share);
    case StreamOp::scale: return run_share<Isa, StreamOp::scale, Real>(share);
    case StreamOp::add:   return run_share<Isa, StreamOp::add, Real>(share);
    case StreamOp::triad: return run_share<Isa, StreamOp::triad, Real>(share);
    case StreamOp::dot:   return run_share<Isa, StreamOp::dot, Real>(share);
    case StreamOp::write: return run_share<Isa, StreamOp::write, Real>(share);
    default:              return run_share<Isa, StreamOp::read, Real>(share);
  }  // clang-format on
}

template <class Isa>
double run_with(const Share& share) {
  return share.call.type == DataType::f32 ? run_op<Isa, float>(share) : run_op<Isa, double>(share);
}

#ifdef __x86_64__
[[gnu::target("avx512f"), gnu::flatten]] double run_avx512(const Share& share) {
  return run_with<Avx512>(share);
}
[[gnu::target("avx2"), gnu::flatten]] double run_avx2(const Share& share) {
  return run_with<Avx2>(share);
}
#endif

struct Code {
  std::string name;
  double (*run)(const Share&);
};

std::vector<Code> codes_for_this_cpu() {
  std::vector<Code> codes;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) codes.push_back({"AVX-512", run_avx512});
  if (__builtin_cpu_supports("avx2")) codes.push_back({"AVX2", run_avx2});
  codes.push_back({"SSE2", run_with<Sse2>});
#endif
  codes.push_back({"portable", run_with<Portable>});
  return codes;
}

}  // namespace

std::vector<std::string> host_vector_codes() {
  return transformed(codes_for_this_cpu(), &Code::name);
}

void stream_on_host(const StreamCall& call, bool streaming_stores, std::size_t code) {
  static const std::vector<Code> codes = codes_for_this_cpu();
  const auto run = codes.at(code).run;
  const std::uint64_t line = kLineBytes / size_of(call.type);
  const std::uint64_t lines = (call.count + line - 1) / line;
  double sum = 0;
#pragma omp parallel reduction(+ : sum)
  {
    const auto boundary = [&](std::uint64_t thread) {
      return std::min(call.count,
                      lines * thread / static_cast<std::uint64_t>(omp_get_num_threads()) * line);
    };
    const auto thread = static_cast<std::uint64_t>(omp_get_thread_num());
    const Share share{call, boundary(thread), boundary(thread + 1), streaming_stores};
    for (std::uint64_t pass = 0; pass < call.passes; ++pass) sum += run(share);
  }
  if (call.op == StreamOp::dot || call.op == StreamOp::read) *static_cast<double*>(call.out) = sum;
}

}  // namespace assay
