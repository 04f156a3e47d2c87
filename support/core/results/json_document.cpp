#include "support/core/results/json_document.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "support/core/errors.h"

namespace assay {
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
  if (const auto code = message.find("] "); code != std::string_view::npos) {
    message.remove_prefix(code + 2);
  }
  constexpr std::size_t kLongest = 200;
  return std::string(message.substr(0, std::min(message.find("; last read"), kLongest)));
}

}  // namespace

// The events of nlohmann's SAX interface.
class JsonDocument::Builder {
 public:
  Builder(JsonDocument& document, std::string_view text) : document_(document), text_(text) {}

  // A short cut for sound files, several times as fast as the library, whose lexer is most of the
  // time of checking a fleet. False for anything doubtful, which parse() then decides.
  bool skim() {
    constexpr std::size_t kUsualBytesPerValue = 20;
    document_.nodes_.reserve(std::min(text_.size() / kUsualBytesPerValue, kMostValues));
    if (!skim_value()) return false;
    skip_space();
    return text_.empty();
  }

  // The cause, if the text is not JSON.
  std::optional<std::string> parse() {
    document_.nodes_.clear();
    document_.characters_.clear();
    if (nlohmann::json::sax_parse(text_.begin(), text_.end(), this)) return std::nullopt;
    if (error_position_ <= text_.size() || open_.empty()) return error_;
    while (!open_.empty()) {
      document_.nodes_[open_.back()].cut_off = true;
      close();
    }
    return std::nullopt;
  }

  bool null() { return add(Kind::null); }
  bool boolean(bool value) { return add(Kind::boolean, value ? 1 : 0); }
  bool number_integer(std::int64_t value) { return add(Kind::number, static_cast<double>(value)); }
  bool number_unsigned(std::uint64_t value) {
    return add(Kind::number, static_cast<double>(value));
  }
  bool number_float(double value, const std::string& /*token*/) { return add(Kind::number, value); }
  bool string(const std::string& value) { return add(Kind::text, 0, keep(value)); }
  static bool binary(const nlohmann::json::binary_t& /*value*/) { return false; }
  bool key(const std::string& name) {
    key_ = keep(name);
    return true;
  }
  bool start_object(std::size_t /*size*/) { return open(Kind::object); }
  bool start_array(std::size_t /*size*/) { return open(Kind::list); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const std::exception& error) {
    error_position_ = position;
    error_ = cause_of(error.what());
    return false;
  }

 private:
  void skip_space() {
    const auto space = [](char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; };
    while (!text_.empty() && space(text_.front())) text_.remove_prefix(1);
  }

  bool take(std::string_view token) {
    skip_space();
    if (!text_.starts_with(token)) return false;
    text_.remove_prefix(token.size());
    return true;
  }

  bool skim_string(Span& span) {
    if (!take("\"")) return false;
    bool plain = true;
    std::size_t end = 0;
    for (; end < text_.size() && text_[end] != '"'; ++end) {
      const auto c = static_cast<unsigned char>(text_[end]);
      plain = plain && c >= ' ' && c < 0x80 && c != '\\';
      if (c == '\\') ++end;
    }
    if (end >= text_.size()) return false;
    if (plain) {
      span = keep(text_.substr(0, end));
    } else {
      const auto decoded =
          nlohmann::json::parse(text_.data() - 1, text_.data() + end + 1, nullptr, false);
      if (!decoded.is_string()) return false;
      span = keep(decoded.get_ref<const std::string&>());
    }
    text_.remove_prefix(end + 1);
    return true;
  }

  // from_chars also takes inf, 01 and 1., which JSON does not.
  bool skim_number() {
    const auto digit = [&](std::size_t i) {
      return i < text_.size() && text_[i] >= '0' && text_[i] <= '9';
    };
    const std::size_t first = text_.starts_with('-') ? 1 : 0;
    if (!digit(first) || (text_[first] == '0' && digit(first + 1))) return false;
    double value = 0;
    const auto [stop, error] = std::from_chars(text_.data(), text_.data() + text_.size(), value);
    const auto size = static_cast<std::size_t>(stop - text_.data());
    const std::size_t point = text_.substr(0, size).find('.');
    if (error != std::errc{} || (point != std::string_view::npos && !digit(point + 1)))
      return false;
    text_.remove_prefix(size);
    return add(Kind::number, value);
  }

  // open() bounds the recursion.
  bool skim_container(Kind kind, std::string_view closer) {
    open(kind);
    if (take(closer)) return close();
    do {
      if (kind == Kind::object && !(skim_string(key_) && take(":"))) return false;
      if (!skim_value()) return false;
    } while (take(","));
    return take(closer) && close();
  }

  bool skim_value() {
    if (take("{")) return skim_container(Kind::object, "}");
    if (take("[")) return skim_container(Kind::list, "]");
    if (Span text; text_.starts_with('"')) return skim_string(text) && add(Kind::text, 0, text);
    if (skim_number()) return true;
    if (take("true")) return boolean(true);
    if (take("false")) return boolean(false);
    return take("null") && null();
  }

  std::uint32_t count() const { return static_cast<std::uint32_t>(document_.nodes_.size()); }

  Span keep(std::string_view text) {
    const auto first = static_cast<std::uint32_t>(document_.characters_.size());
    document_.characters_ += text;
    return {first, static_cast<std::uint32_t>(text.size())};
  }

  bool add(Kind kind, double number = 0, Span text = {0, 0}) {
    if (count() == kMostValues) {
      throw UsageError(fmt::format("it has more than the limit of {} values", kMostValues));
    }
    // An item of a list goes by the list's key in messages.
    const bool listed = !open_.empty() && document_.nodes_[open_.back()].kind == Kind::list;
    const Span key = listed ? document_.nodes_[open_.back()].key : key_;
    document_.nodes_.push_back({number, key, text, count() + 1, kind});
    return true;
  }

  bool open(Kind kind) {
    if (open_.size() == kDeepestNesting) {
      throw UsageError(fmt::format("it nests deeper than the limit of {} levels", kDeepestNesting));
    }
    add(kind);
    open_.push_back(count() - 1);
    return true;
  }

  bool close() {
    document_.nodes_[open_.back()].end = count();
    open_.pop_back();
    return true;
  }

  JsonDocument& document_;
  std::string_view text_;
  std::vector<std::uint32_t> open_;
  Span key_;
  std::size_t error_position_ = 0;
  std::string error_;
};

JsonDocument::JsonDocument(std::string_view text) {
  if (Builder(*this, text).skim() || !Builder(*this, text).parse()) return;
  const std::string strict = with_null_for_non_finite(text);
  if (const auto cause = Builder(*this, strict).parse()) {
    throw UsageError("it is not valid JSON: " + *cause);
  }
}

JsonValue JsonDocument::root() const { return {*this, 0}; }

void JsonValue::require(bool holds, std::string_view what) const {
  if (holds) return;
  throw UsageError(index_ == 0 ? fmt::format("expected {} at the top level", what)
                               : fmt::format("expected {} in \"{}\"", what, key()));
}

bool JsonValue::boolean() const {
  require(kind() == Kind::boolean, "true or false");
  return node().number != 0;
}

double JsonValue::number() const {
  require(kind() == Kind::number, "a number");
  return node().number;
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
  require(kind() == Kind::text, "text");
  return std::string(view(node().text));
}

std::vector<JsonValue> JsonValue::items() const {
  require(kind() == Kind::list, "a list");
  std::vector<JsonValue> values;
  for (std::uint32_t i = index_ + 1; i < node().end; i = document_->nodes_[i].end) {
    if (!document_->nodes_[i].cut_off) values.emplace_back(*document_, i);
  }
  return values;
}

std::vector<JsonValue> JsonValue::members() const {
  constexpr std::size_t kUsualSize = 32;
  require(kind() == Kind::object, "an object");
  std::vector<JsonValue> values;
  values.reserve(kUsualSize);
  for (std::uint32_t i = index_ + 1; i < node().end; i = document_->nodes_[i].end) {
    if (document_->nodes_[i].kind != Kind::null) values.emplace_back(*document_, i);
  }
  return values;
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  require(kind() == Kind::object, "an object");
  for (std::uint32_t i = index_ + 1; i < node().end; i = document_->nodes_[i].end) {
    const JsonValue member(*document_, i);
    if (member.key() == key && member.kind() != Kind::null) return member;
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
