#include "support/core/results/json_document.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <limits>
#include <span>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "support/core/errors.h"
#include "support/core/text.h"
#include "support/core/units.h"

namespace assay {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::uint64_t kLargestFile = 1024 * kMiB;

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
  if (const auto code = message.find("] "); code != std::string_view::npos) {
    message.remove_prefix(code + 2);
  }
  constexpr std::size_t kLongest = 200;
  return std::string(message.substr(0, std::min(message.find("; last read"), kLongest)));
}

// The library's destructor allocates, and so would abort the program when memory has run out.
void empty_from_the_leaves(Json& value) {
  if (!value.is_structured()) return;
  for (Json& child : value) empty_from_the_leaves(child);
  value.clear();
}

void require_within(std::size_t count, std::size_t limit, std::string_view what) {
  if (count >= limit) throw UsageError(fmt::format("it passes the limit of {} {}", limit, what));
}

}  // namespace

std::string read_json_text(const std::filesystem::path& path) {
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

// Takes the events of the library's parser. Its own tree is lost at an error, and has no limits.
class JsonDocument::Builder {
 public:
  ~Builder() {  // NOLINT(bugprone-exception-escape): iterating an array or object cannot throw
    for (Json& value : values_) empty_from_the_leaves(value);
  }

  // The cause, if the text is not JSON.
  std::optional<std::string> parse(std::string_view text) {
    if (Json::sax_parse(text.begin(), text.end(), this)) return std::nullopt;
    if (error_position_ <= text.size() || open_.empty()) return error_;
    cut_off_ = true;
    while (!open_.empty()) {
      close();
      if (!open_.empty() && !open_.back().is_object) values_.pop_back();
    }
    return std::nullopt;
  }
  JsonValue root() const { return {values_.front(), nullptr, cut_off_}; }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*token*/) { return add(value); }
  bool string(const std::string& value) { return add(value); }
  static bool binary(const Json::binary_t& /*value*/) { return false; }
  bool key(const std::string& name) {
    keys_.push_back(name);
    return true;
  }
  bool start_object(std::size_t /*size*/) { return open(true); }
  bool start_array(std::size_t /*size*/) { return open(false); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const std::exception& error) {
    error_position_ = position;
    error_ = cause_of(error.what());
    return false;
  }

 private:
  // Its keys and values wait on the stacks until it closes, so that it is allocated once.
  struct Container {
    bool is_object;
    std::size_t first_key;
    std::size_t first_value;
  };

  bool add(auto&& value) {
    require_within(count_++, kMostValues, "values");
    if (!open_.empty())
      require_within(values_.size() - open_.back().first_value, kLongestList, "rows in one list");
    values_.emplace_back(std::forward<decltype(value)>(value));
    return true;
  }

  bool open(bool is_object) {
    require_within(open_.size(), kDeepestNesting, "levels of nesting");
    add(is_object ? Json::value_t::object : Json::value_t::array);
    open_.push_back({is_object, keys_.size(), values_.size()});
    return true;
  }

  bool close() {
    const auto [is_object, first_key, first_value] = open_.back();
    const std::span children = std::span(values_).subspan(first_value);
    Json& container = values_[first_value - 1];
    if (is_object) {
      auto& members = container.get_ref<Json::object_t&>();
      members.reserve(children.size());
      for (std::size_t i = 0; i < children.size(); ++i)
        members.emplace_back(std::move(keys_[first_key + i]), std::move(children[i]));
    } else {
      container.get_ref<Json::array_t&>().assign(std::move_iterator(children.begin()),
                                                 std::move_iterator(children.end()));
    }
    keys_.resize(first_key);
    values_.resize(first_value);
    open_.pop_back();
    return true;
  }

  std::vector<Container> open_;
  std::vector<std::string> keys_;
  std::vector<Json> values_;
  std::size_t count_ = 0;
  bool cut_off_ = false;
  std::size_t error_position_ = 0;
  std::string error_;
};

JsonDocument::JsonDocument(std::string_view text) : builder_(std::make_unique<Builder>()) {
  if (trim(text).empty()) throw UsageError("it is empty");
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw UsageError("it is UTF-16; save it as UTF-8");
  }
  if (!builder_->parse(text)) return;
  builder_ = std::make_unique<Builder>();
  if (const auto cause = builder_->parse(with_null_for_non_finite(text))) {
    throw UsageError("it is not valid JSON: " + *cause);
  }
}

JsonDocument::~JsonDocument() = default;

JsonValue JsonDocument::root() const { return builder_->root(); }

void JsonValue::require(bool holds, std::string_view what) const {
  if (holds) return;
  throw UsageError(key_ == nullptr ? fmt::format("expected {} at the top level", what)
                                   : fmt::format("expected {} in \"{}\"", what, *key_));
}

JsonValue::Kind JsonValue::kind() const {
  if (value_->is_number()) return Kind::number;
  if (value_->is_string()) return Kind::text;
  if (value_->is_array()) return Kind::list;
  if (value_->is_object()) return Kind::object;
  return value_->is_boolean() ? Kind::boolean : Kind::null;
}

bool JsonValue::boolean() const {
  require(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

double JsonValue::number() const {
  require(value_->is_number(), "a number");
  return value_->get<double>();
}

std::int64_t JsonValue::integer() const {
  constexpr double kLargest = 9e18;
  const double value = number();
  require(value == std::floor(value) && std::abs(value) < kLargest, "a whole number");
  return static_cast<std::int64_t>(value);
}

int JsonValue::small_integer() const {
  const std::int64_t value = integer();
  require(std::abs(value) < std::numeric_limits<int>::max(), "a smaller number");
  return static_cast<int>(value);
}

std::string JsonValue::text() const {
  require(value_->is_string(), "text");
  return value_->get<std::string>();
}

std::vector<JsonValue> JsonValue::items() const {
  require(value_->is_array(), "a list");
  std::vector<JsonValue> values;
  values.reserve(value_->size());
  for (const Json& item : *value_) values.emplace_back(item, key_);
  return values;
}

std::vector<JsonValue> JsonValue::members() const {
  require(value_->is_object(), "an object");
  std::vector<JsonValue> values;
  values.reserve(value_->size());
  for (const auto& [name, member] : value_->get_ref<const Json::object_t&>()) {
    if (!member.is_null()) values.emplace_back(member, &name);
  }
  return values;
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  require(value_->is_object(), "an object");
  for (const auto& [name, member] : value_->get_ref<const Json::object_t&>()) {
    if (name == key && !member.is_null()) return JsonValue(member, &name);
  }
  return std::nullopt;
}

JsonValue JsonValue::at(std::string_view key) const {
  const auto member = find(key);
  if (!member) require(false, fmt::format("\"{}\"", key));
  return *member;
}

std::string JsonValue::text_at(std::string_view key) const {
  const auto member = find(key);
  return member ? member->text() : std::string();
}

std::vector<JsonValue> JsonValue::items_at(std::string_view key) const {
  const auto member = find(key);
  return member ? member->items() : std::vector<JsonValue>();
}

bool JsonValue::flag_at(std::string_view key) const {
  const auto member = find(key);
  return member && member->boolean();
}

}  // namespace assay
