#include "support/core/results/json_document.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <limits>
#include <memory>

#include <fmt/core.h>

#include "support/core/scan.h"
#include "support/core/text.h"
#include "support/core/units.h"

namespace assay {

std::string read_json_text(const std::filesystem::path& path) {
  constexpr std::uint64_t kLargestFile = 1024 * kMiB;
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const auto system_error = [] { return UsageError(std::generic_category().message(errno)); };
  const auto require_within_limit = [](std::uint64_t size) {
    if (size <= kLargestFile) return;
    throw UsageError(fmt::format("it is larger than the limit of {}", format_bytes(kLargestFile)));
  };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  if (!file) throw system_error();
  std::string text;
  std::error_code not_regular;
  if (const auto size = std::filesystem::file_size(path, not_regular); !not_regular) {
    require_within_limit(size);
    text.reserve(size);
  }
  std::array<char, 64 * kKiB> block;
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    require_within_limit(text.size() + size);
    text.append(block.data(), size);
  }
  if (std::ferror(file.get()) != 0) throw system_error();
  return text;
}

namespace json {
namespace {

std::string with_null_for_non_finite(std::string_view text) {
  std::string strict;
  strict.reserve(text.size());
  bool quoted = false;
  while (!text.empty()) {
    const char first = text.front();
    if (!quoted && (first == 'N' || first == 'I')) {
      const std::string_view word = first == 'N' ? "NaN" : "Infinity";
      if (text.starts_with(word) || word.starts_with(text)) {
        if (strict.ends_with('-')) strict.pop_back();
        strict += "null";
        text.remove_prefix(std::min(word.size(), text.size()));
        continue;
      }
    }
    if (first == '"') quoted = !quoted;
    const std::string_view taken = text.substr(0, quoted && first == '\\' ? 2 : 1);
    strict += taken;
    text.remove_prefix(taken.size());
  }
  return strict;
}

// Without the library's error code, and without the token, which may be megabytes long.
std::string cause_of(std::string_view message) {
  constexpr std::size_t kLongest = 200;
  return std::string(before(after(message, "] "), "; last read").substr(0, kLongest));
}

// The library's destructor allocates, and so would abort the program when memory has run out.
void empty_from_the_leaves(Value& value) {
  if (!value.is_structured()) return;
  for (Value& child : value) empty_from_the_leaves(child);
  value.clear();
}

void require_within(std::size_t count, std::size_t limit, std::string_view what) {
  if (count >= limit) throw UsageError(fmt::format("it passes the limit of {} {}", limit, what));
}

void require(bool holds, std::string_view what) {
  if (!holds) throw Unexpected(what);
}

template <class Kind>
const Kind& stored(const Value& value, std::string_view what) {
  require(value.get_ptr<const Kind*>() != nullptr, what);
  return value.get_ref<const Kind&>();
}

// Builds the tree from the parser's events. Value::parse has no limits, and loses the tree at an
// error.
class GuardedBuilder {
 public:
  explicit GuardedBuilder(Parsed& parsed) : parsed_(parsed) {}

  // The cause, if the text is not JSON.
  std::optional<std::string> build(std::string_view text) {
    if (Value::sax_parse(text.begin(), text.end(), this)) return std::nullopt;
    if (error_position_ <= text.size() || open_.empty()) return error_;
    parsed_.cut_off = true;
    for (std::size_t depth = open_.size() - 1; depth > 0; --depth) {
      if (!open_[depth - 1]->is_array()) continue;
      empty_from_the_leaves(*open_[depth]);
      open_[depth - 1]->get_ref<List&>().pop_back();
    }
    return std::nullopt;
  }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*token*/) { return add(value); }
  bool string(const std::string& value) { return add(value); }
  static bool binary(const Value::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return add(Value::value_t::object); }
  bool start_array(std::size_t /*size*/) { return add(Value::value_t::array); }
  bool end_object() { return end_array(); }
  bool end_array() {
    open_.pop_back();
    return true;
  }
  bool key(const std::string& name) {
    constexpr std::size_t kUsualSize = 12;
    auto& members = open_.back()->get_ref<Object&>();
    members.reserve(kUsualSize);
    members.emplace_back(name, nullptr);
    return true;
  }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const std::exception& error) {
    error_position_ = position;
    error_ = cause_of(error.what());
    return false;
  }

 private:
  bool add(Value value) {
    require_within(count_++, kMostValues, "values");
    Value* place = &parsed_.root;
    if (!open_.empty()) {
      if (open_.back()->is_array()) open_.back()->push_back(nullptr);  // as key() does in an object
      require_within(open_.back()->size() - 1, kLongestList, "rows in one list");
      place = &open_.back()->back();
    }
    *place = std::move(value);
    if (!place->is_structured()) return true;
    require_within(open_.size(), kDeepestNesting, "levels of nesting");
    open_.push_back(place);
    return true;
  }

  Parsed& parsed_;
  std::vector<Value*> open_;
  std::size_t count_ = 0;
  std::size_t error_position_ = 0;
  std::string error_;
};

constexpr std::string_view kAtTheTop = " at the top level";

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): iterating an array or object cannot throw
Parsed::~Parsed() { empty_from_the_leaves(root); }

Parsed parse(std::string_view text) {
  if (trim(text).empty()) throw UsageError("it is empty");
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw UsageError("it is UTF-16; save it as UTF-8");
  Parsed parsed;
  if (!GuardedBuilder(parsed).build(text)) return parsed;
  empty_from_the_leaves(parsed.root);
  if (const auto cause = GuardedBuilder(parsed).build(with_null_for_non_finite(text)))
    throw UsageError("it is not valid JSON: " + *cause);
  return parsed;
}

Unexpected::Unexpected(std::string_view what)
    : UsageError(fmt::format("expected {}{}", what, kAtTheTop)) {}

void Unexpected::throw_under(std::string_view key) const {
  std::string_view expectation = what();
  expectation.remove_suffix(kAtTheTop.size());
  throw UsageError(fmt::format("{} in \"{}\"", expectation, key));
}

bool as_flag(const Value& value) { return stored<bool>(value, "true or false"); }

double as_number(const Value& value) {
  require(value.is_number(), "a number");
  return value.get<double>();
}

std::int64_t as_integer(const Value& value) {
  constexpr double kLargest = 9e18;
  const double number = as_number(value);
  require(number == std::floor(number) && std::abs(number) < kLargest, "a whole number");
  return static_cast<std::int64_t>(number);
}

int as_int(const Value& value) {
  const std::int64_t number = as_integer(value);
  require(std::abs(number) < std::numeric_limits<int>::max(), "a smaller number");
  return static_cast<int>(number);
}

std::string as_text(const Value& value) { return stored<std::string>(value, "text"); }
const List& as_list(const Value& value) { return stored<List>(value, "a list"); }
const Object& as_object(const Value& value) { return stored<Object>(value, "an object"); }

const Value* find(const Value& object, std::string_view key) {
  for (const auto& [name, member] : as_object(object)) {
    if (name == key && !member.is_null()) return &member;
  }
  return nullptr;
}

std::string text_at(const Value& object, std::string_view key) {
  return optional_at(object, key, as_text).value_or("");
}

bool flag_at(const Value& object, std::string_view key) {
  return optional_at(object, key, as_flag).value_or(false);
}

}  // namespace json
}  // namespace assay
