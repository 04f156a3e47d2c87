#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "support/core/numeric/gemm.h"
#include "support/core/units.h"
#include "support/device/gpu.h"
#include "support/harness/axis.h"

// The problems that the GEMM cases, their search and the overlap cases multiply.
namespace assay {

// Null if no GEMM has the name's type.
inline const Precision* precision_of(const CaseName& name) {
  const auto* found = std::ranges::find(kPrecisions, name.data_type(), &Precision::input);
  return found == kPrecisions.end() ? nullptr : found;
}

inline std::string usual_layout(const Precision& precision) {
  return precision.on_host ? "nn" : "tn";
}

// In place of the layout, a soak's name has "gemm", an overlap's its collective, and a search's
// "search" and no shape.
inline GemmProblem problem_of(const CaseName& name) {
  const Precision& precision = *precision_of(name);
  const std::string layout = name.operation.size() == 2 ? name.operation : usual_layout(precision);
  const auto number = [&](const char* key) { return name.number(key).value_or(1); };
  if (name.operation == "search") return {precision, layout[0] == 't', false, 256, 256, 256};
  return {precision,   layout[0] == 't', layout[1] == 't', number("m"),
          number("n"), number("k"),      number("batch")};
}

// A value of the axis "m".
inline AxisValue shape_value(const Shape& shape, bool usual = true) {
  AxisValue value(shape.m, usual);
  value.further_keys = {{"n", std::to_string(shape.n)}, {"k", std::to_string(shape.k)}};
  return value;
}

// Of A, B and C.
inline std::vector<std::uint64_t> matrix_bytes(const GemmProblem& problem) {
  const Precision& precision = problem.precision;
  return {problem.a_count() * size_of(precision.input),
          problem.b_count() * size_of(precision.input),
          problem.c_count() * size_of(precision.output)};
}

// Shapes whose 128 by 256 tiles give every SM the same number, so that none idles through a last
// wave. The first is 8192 cubed, which the others have to beat; the rest follow, likeliest first.
std::vector<Shape> shapes_that_fill(int multiprocessors);

// The problem of this precision and layout that cuBLASLt multiplies at the highest rate on this
// GPU, in bursts on random data. It looks for about six seconds.
GemmProblem fastest_problem(Gpu& gpu, GemmProblem problem,
                            const std::function<void()>& note_progress);

}  // namespace assay
