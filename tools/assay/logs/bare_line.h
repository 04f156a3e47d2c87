#pragma once

#include <optional>
#include <string>
#include <string_view>

// Gets a line back as its program wrote it.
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

// A line without what web pages, JSON strings and launchers leave in the middle of it: tags,
// entities, "\n", spelt-out colour codes and "[1,0]<stdout>:". The result may point into `space`.
std::string_view strip_markup(std::string_view line, std::string& space);

// Some launchers label each write, and the tools print a row cell by cell: "[0] 8 float[0] 1.5".
// `text` is the end of `line`, behind its prefixes.
std::string_view strip_inner_labels(std::string_view line, std::string_view text,
                                    std::string& space);

}  // namespace assay
