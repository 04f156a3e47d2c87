#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

// Reads JSON that users give, through nlohmann/json, with errors that name the key:
//
//   const JsonDocument document(read_json_text(path));
//   for (const JsonValue& range : document.root().items_at("ranges"))
//   use(range.at("low").number());
namespace assay {

// A whole file or pipe, of 1 GiB at most. Throws UsageError with the cause alone.
std::string read_json_text(const std::filesystem::path& path);

// A view into a document. Asking for the wrong kind throws UsageError, which names the key.
class JsonValue {
 public:
  enum class Kind : std::uint8_t { null, boolean, number, text, list, object };

  JsonValue(const nlohmann::ordered_json& value, const std::string* key, bool cut_off = false)
      : value_(&value), key_(key), cut_off_(cut_off) {}

  Kind kind() const;
  std::string_view key() const { return key_ == nullptr ? std::string_view() : *key_; }
  bool cut_off() const { return cut_off_; }  // of the root: the text ended inside it

  bool boolean() const;
  double number() const;
  std::int64_t integer() const;
  int small_integer() const;
  std::string text() const;

  std::vector<JsonValue> items() const;    // of a list; each goes by the list's key
  std::vector<JsonValue> members() const;  // of an object, without those that are null

  std::optional<JsonValue> find(std::string_view key) const;  // empty for null too
  JsonValue at(std::string_view key) const;
  std::string text_at(std::string_view key) const;              // "" if absent
  std::vector<JsonValue> items_at(std::string_view key) const;  // none if absent
  bool flag_at(std::string_view key) const;                     // false if absent

 private:
  void require(bool holds, std::string_view what) const;

  const nlohmann::ordered_json* value_;
  const std::string* key_;
  bool cut_off_;
};

// Beyond strict JSON it takes what Google Benchmark leaves behind: NaN and Infinity, read as null,
// and text that stops half way, of which a list keeps its whole items.
class JsonDocument {
 public:
  static constexpr std::size_t kDeepestNesting = 32;
  static constexpr std::size_t kLongestList = 1'000'000;
  static constexpr std::size_t kMostValues = 64'000'000;

  // Throws UsageError for bad syntax and past a limit.
  explicit JsonDocument(std::string_view text);
  ~JsonDocument();

  JsonValue root() const;

 private:
  class Builder;
  std::unique_ptr<Builder> builder_;
};

}  // namespace assay
