#pragma once

#include <array>
#include <cstdlib>
#include <string>

#include <unistd.h>

namespace assay {

// An environment variable. One that is empty counts as not set.
inline std::string variable_or(const char* name, std::string_view otherwise = {}) {
  const char* value = std::getenv(name);
  return std::string(value == nullptr || *value == '\0' ? otherwise : value);
}

// ASSAY_NODE_NAME is for a container, whose own name is not its node's.
inline std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return variable_or("ASSAY_NODE_NAME", name.data());
}

}  // namespace assay
