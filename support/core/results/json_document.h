#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

class JsonValue;

// Parsed JSON as one flat list, which is several times cheaper to build than a tree. Beyond strict
// JSON it takes what Google Benchmark leaves behind: NaN and Infinity, read as null, and text that
// stops half way.
class JsonDocument {
 public:
  static constexpr std::size_t kDeepestNesting = 32;
  static constexpr std::size_t kMostValues = 16'000'000;

  enum class Kind : std::uint8_t { null, boolean, number, text, list, object };

  // Throws UsageError for bad syntax and past a limit.
  explicit JsonDocument(std::string_view text);

  JsonValue root() const;

 private:
  friend class JsonValue;
  class Builder;

  struct Span {
    std::uint32_t first = 0;
    std::uint32_t size = 0;
  };
  struct Node {
    double number = 0;
    Span key;
    Span text;
    std::uint32_t end = 0;  // the node after this one's last descendant
    Kind kind = Kind::null;
    bool cut_off = false;
  };

  std::vector<Node> nodes_;
  std::string characters_;
};

// A view into a document. Asking for the wrong kind throws UsageError, which names the key.
class JsonValue {
 public:
  using Kind = JsonDocument::Kind;

  JsonValue(const JsonDocument& document, std::uint32_t index)
      : document_(&document), index_(index) {}

  Kind kind() const { return node().kind; }
  std::string_view key() const { return view(node().key); }
  bool cut_off() const { return node().cut_off; }  // the text ended inside this list or object

  bool boolean() const;
  double number() const;
  std::int64_t integer() const;
  int small_integer() const;
  std::string text() const;

  std::vector<JsonValue> items() const;    // of a list, without one that is cut off
  std::vector<JsonValue> members() const;  // of an object, without those that are null

  std::optional<JsonValue> find(std::string_view key) const;  // empty for null too
  JsonValue at(std::string_view key) const;
  std::string text_at(std::string_view key) const;              // "" if absent
  std::vector<JsonValue> items_at(std::string_view key) const;  // none if absent
  bool flag_at(std::string_view key) const;                     // false if absent

 private:
  const JsonDocument::Node& node() const { return document_->nodes_[index_]; }
  std::string_view view(JsonDocument::Span span) const {
    return {document_->characters_.data() + span.first, span.size};
  }
  void require(bool holds, std::string_view what) const;

  const JsonDocument* document_;
  std::uint32_t index_;
};

}  // namespace assay
