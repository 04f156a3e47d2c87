#include "tools/assay/triage/vendor_code.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <fnmatch.h>

#include "support/core/errors.h"
#include "support/core/files.h"
#include "support/core/text.h"
#include "tools/assay/logs/line_reader.h"
#include "tools/assay/triage/location.h"

namespace assay::triage {
namespace {

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = trim(text.substr(word.size()));
  return word;
}

std::string position(const LineReader& reader, const Line& line) {
  return fmt::format("{}:{}", reader.name(), line.number);
}

}  // namespace

VendorCode VendorCode::load(const std::vector<std::string>& extra_files) {
  std::vector<std::string> files{data_file("vendor_code.txt").string()};
  files.insert(files.end(), extra_files.begin(), extra_files.end());
  VendorCode code;
  for (const std::string& file : files) {
    LineReader reader(file);
    while (const auto line = reader.next()) code.add_line(line->text, position(reader, *line));
  }
  return code;
}

void VendorCode::add_text(std::string_view text, const std::string& name) {
  LineReader reader = LineReader::from_text(text, name);
  while (const auto line = reader.next()) add_line(line->text, position(reader, *line));
}

void VendorCode::add_line(std::string_view line, const std::string& where) {
  constexpr std::array<std::string_view, 5> kSubjects{"kernel", "closed_kernel", "library",
                                                      "function", "skip"};
  line = trim(line);
  if (line.empty() || line.front() == '#') return;
  const std::string_view word = take_word(line);
  const auto* const known = std::ranges::find(kSubjects, word);
  if (known == kSubjects.end()) {
    throw UsageError(
        fmt::format("{}: '{}' is not one of kernel, closed_kernel, library, function and skip",
                    where, word.substr(0, 40)));
  }
  const auto subject = static_cast<Subject>(known - kSubjects.begin());
  const std::string_view pattern = take_word(line);
  if (line.empty()) {
    throw UsageError(
        fmt::format("{}: write '{} PATTERN REASON'; each entry needs its reason", where, word));
  }
  if (subject == Subject::skip && pattern.find_first_of("*?[,=:<") != std::string_view::npos) {
    throw UsageError(fmt::format("{}: skip takes a plain part of a mangled name", where));
  }
  entries_.push_back({subject, std::string(pattern),
                      std::string(pattern.substr(0, pattern.find_first_of("*?[\\"))),
                      std::string(line)});
}

std::string_view VendorCode::reason(Subject subject, const std::string& name) const {
  if (name.empty()) return {};
  for (const Entry& entry : entries_) {
    if (entry.subject == subject && name.starts_with(entry.literal_start) &&
        fnmatch(entry.pattern.c_str(), name.c_str(), 0) == 0) {
      return entry.reason;
    }
  }
  return {};
}

std::string_view VendorCode::kernel_reason(std::string_view kernel, bool has_source) const {
  const auto by_name = [&](const std::string& name) {
    const std::string_view found = reason(Subject::kernel, name);
    return found.empty() && !has_source ? reason(Subject::closed_kernel, name) : found;
  };
  const std::string readable = readable_name(kernel);
  const std::string_view found = by_name(readable);
  return found.empty() && readable != kernel ? by_name(std::string(kernel)) : found;
}

std::string_view VendorCode::caller_reason(std::string_view module,
                                           std::string_view function) const {
  const std::string_view found = reason(Subject::library, std::string(file_name(module)));
  return found.empty() ? reason(Subject::function, readable_name(function)) : found;
}

std::vector<std::string> VendorCode::names_to_skip() const {
  std::vector<std::string> names;
  for (const Entry& entry : entries_) {
    if (entry.subject == Subject::skip) names.push_back(entry.pattern);
  }
  return names;
}

}  // namespace assay::triage
