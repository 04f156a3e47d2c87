#pragma once

#include <array>
#include <bit>
#include <bitset>

#include "tools/assay/import/cursor.h"

namespace assay::logs {

// The pairs of letters that some phrase starts with. Most words of a log are turned away here.
class Openings {
 public:
  void add(std::string_view phrase) { pairs_.set(index(phrase)); }
  bool admit(std::string_view text) const { return text.size() >= 2 && pairs_[index(text)]; }

 private:
  static std::size_t index(std::string_view text) {
    return static_cast<unsigned char>(text[0]) * 256U + static_cast<unsigned char>(text[1]);
  }

  std::bitset<65536> pairs_;
};

// Something that knows phrases of a log, and has a member function for each.
class PhraseReader {
 public:
  // The handler starts behind the phrase, and returns false if the rest is not what it expects.
  using Handler = bool (PhraseReader::*)(Cursor&);
  struct Phrase {
    template <class Derived>
    Phrase(bool (Derived::*its_handler)(Cursor&), Wordings its_wordings)
        : handler(static_cast<Handler>(its_handler)), wordings(its_wordings) {}
    Handler handler;
    Wordings wordings;
  };

  // Up to 64 wordings, indexed by their first two letters. The first that fits counts.
  struct Phrases {
    Phrases(std::initializer_list<Phrase> phrases) {
      for (const Phrase& phrase : phrases) {
        for (const std::string_view text : phrase.wordings) {
          first[static_cast<unsigned char>(text[0])] |= std::uint64_t{1} << size;
          second[static_cast<unsigned char>(text[1])] |= std::uint64_t{1} << size;
          entries.at(size++) = {text, phrase.handler};
        }
      }
    }
    std::size_t size = 0;
    std::array<std::pair<std::string_view, Handler>, 64> entries{};
    std::array<std::uint64_t, 256> first{};
    std::array<std::uint64_t, 256> second{};
  };

  explicit PhraseReader(const Phrases& phrases) : phrases_(phrases) {}

  void add_openings(Openings& openings) const {
    for (std::size_t i = 0; i < phrases_.size; ++i) openings.add(phrases_.entries[i].first);
  }

  bool read_phrase(Cursor& at) {
    const std::string_view text = at.rest();
    if (text.size() < 2) return false;
    std::uint64_t candidates = phrases_.first[static_cast<unsigned char>(text[0])] &
                               phrases_.second[static_cast<unsigned char>(text[1])];
    for (; candidates != 0; candidates &= candidates - 1) {
      const auto& [wording, handler] = phrases_.entries[std::countr_zero(candidates)];
      phrase_ = at;
      Cursor ahead = at;
      if (ahead.take(wording) && (this->*handler)(ahead)) {
        at = ahead;
        return true;
      }
    }
    return false;
  }

 protected:
  Cursor phrase() const { return phrase_; }  // for a handler: where its phrase starts

 private:
  const Phrases& phrases_;
  Cursor phrase_{""};
};

}  // namespace assay::logs
