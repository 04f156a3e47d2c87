#pragma once

#include <array>
#include <vector>

#include "tools/assay/import/cursor.h"

namespace assay::logs {

// Something that knows phrases of a log, and has a member function for each.
class PhraseReader {
 public:
  // The handler starts behind the phrase, and returns false if the rest is not what it expects.
  using Handler = bool (PhraseReader::*)(Cursor&);
  using Action = void (PhraseReader::*)();  // for a phrase that says all by itself
  struct Phrase {
    template <class Derived>
    Phrase(void (Derived::*its_action)(), Wordings its_wordings)
        : action(static_cast<Action>(its_action)), wordings(its_wordings) {}
    template <class Derived>
    Phrase(bool (Derived::*its_handler)(Cursor&), Wordings its_wordings)
        : handler(static_cast<Handler>(its_handler)), wordings(its_wordings) {}
    Handler handler = nullptr;
    Action action = nullptr;
    Wordings wordings;
  };

  // By first letter, since every word of a log is tried. The first wording that fits counts.
  struct Phrases {
    Phrases(std::initializer_list<Phrase> phrases) {
      for (const Phrase& phrase : phrases) {
        for (const std::string_view text : phrase.wordings)
          by_letter[static_cast<unsigned char>(text[0])].emplace_back(text, phrase.handler,
                                                                      phrase.action);
      }
    }
    std::array<std::vector<std::tuple<std::string_view, Handler, Action>>, 256> by_letter;
  };

  explicit PhraseReader(const Phrases& phrases) : phrases_(phrases) {}

  bool read_phrase(Cursor& at) {
    for (const auto& [wording, handler, action] :
         phrases_.by_letter[static_cast<unsigned char>(at.peek())]) {
      phrase_ = at;
      Cursor ahead = at;
      if (!ahead.take(wording) || (handler != nullptr && !(this->*handler)(ahead))) continue;
      if (action != nullptr) (this->*action)();
      at = ahead;
      return true;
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
