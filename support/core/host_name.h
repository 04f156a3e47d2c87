#pragma once

#include <array>
#include <cstdlib>
#include <string>

#include <unistd.h>

namespace assay {

// ASSAY_NODE_NAME is for a container, whose own name is not its node's.
inline std::string host_name() {
  const char* given = std::getenv("ASSAY_NODE_NAME");
  if (given != nullptr && *given != '\0') return given;
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace assay
