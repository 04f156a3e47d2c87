#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <fmt/core.h>

#include "support/core/text.h"

namespace assay {

// The charts of one section. Its budget of bytes bounds the page, whatever the number of files.
class ChartSection {
 public:
  void add(const std::string& chart) {
    if (charts_.size() + chart.size() > kBudget) {
      ++left_out_;
    } else {
      charts_ += chart;
    }
  }

  // Empty without charts. `introduction` is HTML.
  std::string html(std::string_view introduction) const {
    if (charts_.empty() && left_out_ == 0) return {};
    std::string text = fmt::format("<p class=\"note\">{}</p>\n<div class=\"charts\">\n{}</div>\n",
                                   introduction, charts_);
    if (left_out_ == 0) return text;
    return text + fmt::format(
                      "<p class=\"note\">{} left out for size. Report on fewer cases to see "
                      "them.</p>\n",
                      counted(left_out_, "chart"));
  }

 private:
  static constexpr std::size_t kBudget = 1'100'000;

  std::string charts_;
  std::size_t left_out_ = 0;
};

}  // namespace assay
