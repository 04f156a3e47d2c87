#include "tools/assay/report/charts.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "support/core/text.h"
#include "tools/assay/report/html.h"

namespace assay {
namespace {

constexpr std::size_t kLongestSvgText = 300;
constexpr std::size_t kLongestLabel = 28;
constexpr int kShades = 6;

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

}  // namespace

std::string svg_text(double x, double y, std::string_view style, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" class="{}">{}</text>)", x, y, style,
                     markup_text(clipped(text, kLongestSvgText)));
}

std::string with_hover(std::string_view hover, std::string_view marks) {
  return fmt::format(R"(<g class="hover"><title>{}</title>{}</g>)",
                     markup_text(clipped(hover, kLongestSvgText)), marks);
}

std::string figure(const Caption& caption, double height, std::string_view drawing,
                   std::string_view legend) {
  return fmt::format(
      "<figure><figcaption><b>{0}</b><span>{1}</span></figcaption>"
      "<svg viewBox=\"0 0 {2} {3:.0f}\" role=\"img\" aria-label=\"{0}\">{4}</svg>{5}</figure>\n",
      markup_text(clipped(caption.title, kLongestSvgText)),
      markup_text(clipped(caption.detail, kLongestSvgText)), kChartWidth, height, drawing, legend);
}

std::string bar_chart(const Caption& caption, const std::vector<Bar>& bars) {
  constexpr double kPitch = 22;
  double most = 0;
  bool has_sign = false;
  std::size_t label_length = 0;
  std::size_t text_length = 0;
  for (const Bar& bar : bars) {
    most = std::max({most, bar.value, bar.peak});
    label_length = std::max(label_length, bar.label.size());
    has_sign |= bar.suspect;
    text_length = std::max(text_length, bar.text.size());
  }
  if (most <= 0 || !std::isfinite(most)) return {};
  const double left = 14 + text_width(label_length) + text_width(has_sign ? 3 : 0);
  const double width = kChartWidth - left - 10 - text_width(text_length);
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

}  // namespace assay
