#pragma once

#include <string>

#include "support/harness/measure/timing.h"

// What ranks send each other about themselves: Attributes, RankMetadata, RankReport or Health.
namespace assay {

struct RankMetadata {
  Attributes facts;
  Metrics figures;
  Attributes versions;
};

template <class Message>
std::string pack(const Message& message);

template <class Message>
Message unpack(const std::string& bytes);

}  // namespace assay
