#pragma once

#include <stdexcept>
#include <string>

// What a fixture or a family throws, and the exit code that it leads to. Any other exception fails
// the case with exit 3.
//
//   if (gpu().info().capability < 80) throw Unavailable("it needs an Ampere GPU or later");
namespace assay {

enum class ExitCode { passed = 0, bad_verdict = 1, usage = 2, incomplete = 3 };

// A bad verdict outranks an incomplete run; bad usage outranks both.
constexpr ExitCode worse(ExitCode a, ExitCode b) {
  for (const ExitCode code : {ExitCode::usage, ExitCode::bad_verdict, ExitCode::incomplete}) {
    if (a == code || b == code) return code;
  }
  return ExitCode::passed;
}

// Bad flags or unreadable input: exit 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// This machine cannot do what was asked, for lack of memory, hardware or a library. Not a fault.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A connection has failed. Its other end finds that out too, but only after all its retries.
struct LinkError : std::runtime_error {
  LinkError(const std::string& text, bool elsewhere)
      : runtime_error(text), may_be_peers(elsewhere) {}

  bool may_be_peers;  // so if the other end has an error of its own, it is the one named
};

// Output was lost: exit 3.
struct WriteError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace assay
