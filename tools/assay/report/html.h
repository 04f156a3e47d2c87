#pragma once

// The parts of a page. Arguments are plain text, and are escaped here, unless they are a `body`.

#include <string>
#include <string_view>
#include <vector>

#include "support/core/results/result.h"
#include "tools/assay/results/presentation.h"

namespace assay::html {

std::string text(std::string_view plain);
std::string note(std::string_view plain);
std::string list(const std::vector<std::string>& items);

// Says how many rows it left out to keep the page small.
std::string bounded(Table table, std::size_t most_rows = 1'000'000);
std::string folding(std::string_view title, const Table& table);  // closed at first if long
Table two_columns(const std::string& left, const std::string& right, const Attributes& facts);

std::string_view style();  // style.css, compiled in

// `verdict` is healthy, suspect, incomplete or no reference.
std::string verdict_box(std::string_view verdict, std::string_view heading, std::string_view body);

// One file, with no script and no reference to anything outside it.
std::string page(std::string_view title, std::string_view subtitle, std::string_view body);

}  // namespace assay::html
