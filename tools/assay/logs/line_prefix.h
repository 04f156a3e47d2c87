#pragma once

#include <optional>
#include <string_view>

namespace assay {

struct Unprefixed {
  std::string_view text;  // the line as the program wrote it, give or take leading spaces
  std::optional<int> rank;
  std::string_view host;  // a host, pod or container
};

// Removes what launchers and log keepers put in front of a line, in any order:
//   ranks       "3: "  "[1,3]<stdout>:"  "[3] "  "[rank3]:"  "node01 3: "
//   hosts       "node01: "  "[pod/name/container] "  "worker-1  | "
//   timestamps  "2026-03-12T14:17:56.1Z "  "[2026-03-12 14:17:56] "  "Mar 12 14:17:56 "
//   quoting     "> "
// A bare host name must hold a digit, so that "srun: " and "Triad: " stay.
Unprefixed strip_prefixes(std::string_view line);

}  // namespace assay
