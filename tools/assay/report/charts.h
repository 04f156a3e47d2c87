#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// Each function gives an HTML figure with inline SVG. All text is plain and escaped here. Colour
// never carries meaning alone, and every mark shows its `hover` text under the pointer.
namespace assay {

struct Caption {
  std::string title;
  std::string detail;
};

struct Axis {
  // `linear` starts at 0, and `close_up` just under the least value.
  enum class Scale { linear, close_up, log, log_time, log_bytes, log_side };
  std::string title;
  Scale scale = Scale::linear;
};

struct Curve {
  struct Point {
    double x = 0;
    double y = 0;
    double low = 0;  // low to high is shaded
    double high = 0;
    std::string hover;
  };
  std::string label;
  std::vector<Point> points;  // in order of x
};

inline constexpr std::size_t kMostCurves = 8;  // that can be told apart

// Empty if no point can be drawn.
std::string line_chart(const Caption& caption, const Axis& x, const Axis& y,
                       std::vector<Curve> curves);

struct Bar {
  std::string label;
  double value = 0;
  double peak = 0;  // drawn as an outline, if known
  std::string text;
  std::string hover;
  bool suspect = false;
};

std::string bar_chart(const Caption& caption, const std::vector<Bar>& bars);

struct Cell {
  std::size_t row = 0;
  std::size_t column = 0;
  double time = 0;  // the longer, the darker
  std::string text;
  std::string hover;
};

// It needs a cell or more.
std::string heat_map(const Caption& caption, std::string_view column_title,
                     const std::vector<std::string>& rows, const std::vector<std::string>& columns,
                     const std::vector<Cell>& cells);

// The charts of one section. Its budget of bytes bounds the page, whatever the number of files.
class ChartSection {
 public:
  void add(const std::string& chart);
  std::string html(std::string_view introduction) const;  // empty without charts

 private:
  std::string charts_;
  std::size_t left_out_ = 0;
};

}  // namespace assay
