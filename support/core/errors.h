#pragma once

#include <stdexcept>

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

// An error that another rank may have caused. If that rank has an error too, it is the one named.
struct PeerError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Output was lost: exit 3.
struct WriteError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace assay
