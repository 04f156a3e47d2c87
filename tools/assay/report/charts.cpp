#include "tools/assay/report/charts.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "support/core/text.h"
#include "support/core/units.h"
#include "tools/assay/report/html.h"

namespace assay {
namespace {

constexpr double kChartWidth = 520;
constexpr std::size_t kLongestSvgText = 300;
constexpr std::size_t kLongestLabel = 28;
constexpr std::size_t kLongestLegend = 80;
constexpr int kShades = 6;

std::string svg_text(double x, double y, std::string_view style, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" class="{}">{}</text>)", x, y, style,
                     markup_text(clipped(text, kLongestSvgText)));
}

std::string with_hover(std::string_view hover, std::string_view marks) {
  return fmt::format(R"(<g class="hover"><title>{}</title>{}</g>)",
                     markup_text(clipped(hover, kLongestSvgText)), marks);
}

std::string figure(const Caption& caption, double height, std::string_view drawing,
                   std::string_view legend = "") {
  return fmt::format(
      "<figure><figcaption><b>{0}</b><span>{1}</span></figcaption>"
      "<svg viewBox=\"0 0 {2} {3:.0f}\" role=\"img\" aria-label=\"{0}\">{4}</svg>{5}</figure>\n",
      markup_text(clipped(caption.title, kLongestSvgText)),
      markup_text(clipped(caption.detail, kLongestSvgText)), kChartWidth, height, drawing, legend);
}

double text_width(std::size_t characters) {
  return 7.1 * static_cast<double>(std::min(characters, kLongestLabel));
}

std::string shaded_box(int shade, double x, double y, double width, double height) {
  return fmt::format(
      R"(<rect class="cell h{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)", shade, x,
      y, width, height);
}

std::string shade_key(double top, double span) {
  constexpr double kStep = 30;
  constexpr double kStart = 134;
  std::string drawing = svg_text(kStart - 7, top + 11, "soft end", "fastest");
  for (int shade = 0; shade < kShades; ++shade)
    drawing += shaded_box(shade, kStart + shade * kStep, top, kStep, 14);
  return drawing + svg_text(kStart + kShades * kStep + 7, top + 11, "soft",
                            fmt::format("{:.1f} times its time", span));
}

using Scale = Axis::Scale;

constexpr double kHeight = 280;
constexpr double kLeft = 58;
constexpr double kRight = kChartWidth - 24;
constexpr double kTop = 24;
constexpr double kBottom = kHeight - 38;
constexpr double kMostTicks = 7;
constexpr std::size_t kMostMarkers = 32;

// Paths that start from the marker's centre.
constexpr std::array<std::string_view, kMostCurves> kMarkers{"m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
                                                             "m-2.7-2.7h5.4v5.4h-5.4z",
                                                             "m0-3.8l3.6 6.4h-7.2z",
                                                             "m0-3.8l3.8 3.8l-3.8 3.8l-3.8-3.8z",
                                                             "m0 3.8l3.6-6.4h-7.2z",
                                                             "m-3-3l6 6m0-6l-6 6",
                                                             "m-4 0h8m-4-4v8",
                                                             "m3.8 0l-6.4 3.6v-7.2z"};

// 1, 2, 5, 10, 20, ... for 0, 1, 2, ...
double round_number(int index) {
  const double decade = std::floor(index / 3.0);
  constexpr std::array kDigits{1, 2, 5};
  return kDigits.at(static_cast<std::size_t>(index - 3 * decade)) * std::pow(10, decade);
}

int round_index_at_most(double value) {
  int index = 3 * static_cast<int>(std::floor(std::log10(value))) + 3;
  while (round_number(index) > value * (1 + 1e-9)) --index;
  return index;
}

std::vector<double> spaced(double first, double last, double step, double base) {
  std::vector<double> ticks;
  for (int i = 0; first + i * step <= last + step / 2; ++i) {
    ticks.push_back(base == 0 ? first + i * step : std::pow(base, first + i * step));
  }
  return ticks;
}

bool is_linear(Scale scale) { return scale == Scale::linear || scale == Scale::close_up; }

// Places values between two pixel positions.
class Ruler {
 public:
  Ruler(Scale scale, double least, double most, double from, double to)
      : scale_(scale), least_(least), most_(most), from_(from), to_(to) {
    if (scale == Scale::log_bytes || scale == Scale::log_side) {
      choose_powers_of_two();
      return;
    }
    if (is_linear(scale)) {
      const double base = scale == Scale::linear ? 0 : least * 0.98;
      const double step =
          round_number(round_index_at_most(std::max(most - base, 1e-9) / kMostTicks) + 1);
      ticks_ = spaced(std::floor(base / step) * step, std::max(std::ceil(most / step), 1.0) * step,
                      step, 0);
    } else {
      choose_decades();
    }
    least_ = ticks_.front();
    most_ = ticks_.back();
  }

  const std::vector<double>& ticks() const { return ticks_; }

  double at(double value) const {
    const double share = is_linear(scale_) ? (value - least_) / (most_ - least_)
                                           : std::log(value / least_) / std::log(most_ / least_);
    return std::lerp(from_, to_, share);
  }

  std::string label(double tick) const {
    if (scale_ == Scale::log_bytes) return format_bytes(static_cast<std::uint64_t>(tick));
    if (scale_ != Scale::log_time) return fmt::format("{:g}", tick);
    constexpr std::array kUnits{"ns", "µs", "ms", "s"};
    std::size_t unit = 0;
    for (; tick > 999 && unit + 1 < kUnits.size(); ++unit) tick /= 1000;
    return fmt::format("{:g} {}", tick, kUnits.at(unit));
  }

 private:
  void choose_powers_of_two() {
    const double first = std::floor(std::log2(least_));
    const double last = std::max(std::ceil(std::log2(most_)), first + 1);
    const double step = std::ceil((last - first) / kMostTicks);
    ticks_ = spaced(std::ceil(first / step) * step, std::floor(last / step) * step, step, 2);
    least_ = std::exp2(first);
    most_ = std::exp2(last);
  }

  void choose_decades() {
    const int first = round_index_at_most(least_);
    const int last = round_index_at_most(most_) + 1;
    if (last - first <= kMostTicks) {
      for (int index = first; index <= last; ++index) ticks_.push_back(round_number(index));
      return;
    }
    const double low = std::floor(std::log10(least_));
    const double decades = std::ceil(std::log10(most_)) - low;
    const double step = std::ceil(decades / (kMostTicks + 1));
    ticks_ = spaced(low, low + std::ceil(decades / step) * step, step, 10);
  }

  Scale scale_;
  double least_;
  double most_;
  double from_;
  double to_;
  std::vector<double> ticks_;
};

bool drawable(double value, Scale scale) {
  constexpr double kLargest = 1e18;
  return value < kLargest && (scale == Scale::linear ? value >= 0 : value > 1 / kLargest);
}

std::string grid(const Axis& x_axis, const Ruler& x, const Axis& y_axis, const Ruler& y) {
  std::string lines;
  std::string labels = svg_text((kLeft + kRight) / 2, kHeight - 4, "soft middle", x_axis.title) +
                       svg_text(2, 11, "soft", y_axis.title);
  for (const double tick : x.ticks()) {
    lines += fmt::format("M{:.1f} {}V{}", x.at(tick), kTop, kBottom);
    labels += svg_text(x.at(tick), kBottom + 16, "soft middle", x.label(tick));
  }
  for (const double tick : y.ticks()) {
    lines += fmt::format("M{} {:.1f}H{}", kLeft, y.at(tick), kRight);
    labels += svg_text(kLeft - 7, y.at(tick) + 4, "soft end", y.label(tick));
  }
  return fmt::format(R"(<path class="grid" d="{}"/>{})", lines, labels);
}

std::string drawn(const Curve& curve, std::size_t style, const Ruler& x, const Ruler& y) {
  const std::size_t stride = curve.points.size() <= kMostMarkers ? 1 : curve.points.size() / 8;
  std::string line;
  std::string upper;
  std::string lower;
  std::string marks;
  for (std::size_t i = 0; i < curve.points.size(); ++i) {
    const Curve::Point& point = curve.points[i];
    const auto place = [&](double value) {
      return fmt::format("{:.1f} {:.1f} ", x.at(point.x), y.at(value));
    };
    line += place(point.y);
    upper += place(point.high);
    lower.insert(0, place(point.low));
    const bool shown = (i + style) % stride == 0;
    marks += with_hover(point.hover,
                        fmt::format(R"(<path class="mark{}" d="M{}{}"/>)", shown ? "" : " unseen",
                                    place(point.y), kMarkers.at(style)));
  }
  const bool banded = std::ranges::any_of(curve.points, [](auto& p) { return p.low < p.high; });
  const auto band = banded ? fmt::format(R"(<path class="band" d="M{}{}z"/>)", upper, lower) : "";
  return fmt::format(R"(<g class="s{}">{}<path class="line" d="M{}"/>{}</g>)", style, band, line,
                     marks);
}

}  // namespace

std::string bar_chart(const Caption& caption, const std::vector<Bar>& bars) {
  constexpr double kPitch = 22;
  double most = 0;
  double label_width = 0;
  double value_width = 0;
  for (const Bar& bar : bars) {
    most = std::max({most, bar.value, bar.peak});
    label_width = std::max(label_width, text_width(bar.label.size()));
    value_width = std::max(value_width, text_width(bar.text.size()));
  }
  if (most <= 0 || !std::isfinite(most)) return {};
  const double left =
      14 + label_width + text_width(std::ranges::any_of(bars, &Bar::suspect) ? 3 : 0);
  const double width = kChartWidth - left - 10 - value_width;
  std::string drawing;
  double top = 2;
  for (const Bar& bar : bars) {
    const auto box = [&](std::string_view style, double value) {
      return fmt::format(R"(<rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="15"/>)",
                         style, left, top, std::max(value, 0.0) / most * width);
    };
    const std::string style = bar.suspect ? "end alarm" : "end";
    std::string marks = bar.peak > 0 ? box("peak", bar.peak) : "";
    marks += box(bar.suspect ? "bar alarm" : "bar", bar.value);
    marks += svg_text(left - 7, top + 12, style,
                      (bar.suspect ? "▲ " : "") + clipped(bar.label, kLongestLabel));
    marks += svg_text(kChartWidth - 2, top + 12, style, bar.text);
    drawing += with_hover(bar.hover, marks);
    top += kPitch;
  }
  return figure(caption, top, drawing);
}

std::string heat_map(const Caption& caption, std::string_view column_title,
                     const std::vector<std::string>& rows, const std::vector<std::string>& columns,
                     const std::vector<Cell>& cells) {
  constexpr double kMapTop = 20;
  constexpr double kRoomForText = 36;
  const std::size_t longest = std::ranges::max(rows, {}, &std::string::size).size();
  const double left = std::max(64.0, 14 + text_width(longest));
  const double width =
      std::min((kChartWidth - left - 4) / static_cast<double>(columns.size()), 80.0);
  const double height = std::min(width, rows.size() > columns.size() ? 18.0 : 30.0);
  const auto x = [&](std::size_t column) { return left + width * static_cast<double>(column); };
  const auto y = [&](std::size_t row) { return kMapTop + height * static_cast<double>(row); };
  // The scale spans a factor of two at least, so that an even fabric looks even.
  const double fastest = std::ranges::min(cells, {}, &Cell::time).time;
  const double span = std::max(2.0, std::ranges::max(cells, {}, &Cell::time).time / fastest);

  std::string drawing = svg_text(left - 7, kMapTop - 7, "soft end", column_title);
  const auto stride = static_cast<std::size_t>(std::ceil(kRoomForText / width));
  for (std::size_t i = 0; i < columns.size(); i += stride)
    drawing += svg_text(x(i) + width / 2, kMapTop - 7, "soft middle", columns[i]);
  for (std::size_t i = 0; i < rows.size(); i += stride)
    drawing +=
        svg_text(left - 7, y(i) + height / 2 + 4, "soft end", clipped(rows[i], kLongestLabel));
  for (const Cell& cell : cells) {
    const double share = std::log(cell.time / fastest) / std::log(span);
    const int shade = share < 1 ? static_cast<int>(share * kShades) : kShades - 1;
    std::string marks = shaded_box(shade, x(cell.column), y(cell.row), width, height);
    if (width >= kRoomForText) {
      marks += svg_text(x(cell.column) + width / 2, y(cell.row) + height / 2 + 4,
                        shade < kShades / 2 ? "middle" : "middle inverse", cell.text);
    }
    drawing += with_hover(cell.hover, marks);
  }
  const double bottom = y(rows.size()) + 10;
  return figure(caption, bottom + 18, drawing + shade_key(bottom, span));
}

void ChartSection::add(const std::string& chart) {
  constexpr std::size_t kBudget = 1'100'000;
  if (charts_.size() + chart.size() > kBudget) {
    ++left_out_;
  } else {
    charts_ += chart;
  }
}

std::string ChartSection::html(std::string_view introduction) const {
  if (charts_.empty() && left_out_ == 0) return {};
  const std::string more =
      counted(left_out_, "chart") + " left out for size. Report on fewer cases to see them.";
  return fmt::format("{}<div class=\"charts\">\n{}</div>\n{}", html::note(introduction), charts_,
                     left_out_ == 0 ? "" : html::note(more));
}

std::string line_chart(const Caption& caption, const Axis& x_axis, const Axis& y_axis,
                       std::vector<Curve> curves) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (Curve& curve : curves) {
    std::erase_if(curve.points, [&](const Curve::Point& point) {
      return !drawable(point.x, x_axis.scale) || !drawable(point.low, y_axis.scale) ||
             !drawable(point.high, y_axis.scale);
    });
    for (const Curve::Point& point : curve.points) {
      xs.push_back(point.x);
      ys.insert(ys.end(), {point.low, point.high});
    }
  }
  if (xs.empty()) return {};
  const Ruler x(x_axis.scale, std::ranges::min(xs), std::ranges::max(xs), kLeft, kRight);
  const Ruler y(y_axis.scale, std::ranges::min(ys), std::ranges::max(ys), kBottom, kTop);
  std::string drawing = grid(x_axis, x, y_axis, y);
  std::string legend;
  for (std::size_t i = 0; i < curves.size(); ++i) {
    if (curves[i].points.empty()) continue;
    drawing += drawn(curves[i], i, x, y);
    legend +=
        fmt::format(R"(<li><svg viewBox="0 0 36 10" class="s{}"><path class="line" d="M0 5H36"/>)"
                    R"(<path class="mark" d="M18 5{}"/></svg>{}</li>)",
                    i, kMarkers.at(i), markup_text(clipped(curves[i].label, kLongestLegend)));
  }
  return figure(caption, kHeight, drawing, "<ul class=\"legend\">" + legend + "</ul>");
}

}  // namespace assay
