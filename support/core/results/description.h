#pragma once

#include <cstddef>
#include <string_view>

#include "support/core/enum_names.h"

// What a case says about its measurement. The console, check, compare and the report go by this and
// never by a case's name. A kernel that is limited by its GPU's memory declares:
//
//   Description{Scope::device, Component::memory, Steadiness::steady}
namespace assay {

// What one figure belongs to. Each rank has a figure of its own for a device or a host.
enum class Scope { device, host, link, job };
constexpr auto spellings(Scope) { return std::array{"device", "host", "link", "job"}; }

// What the case exercises. `memory` and `compute` are a GPU's; the host's own are `cpu`.
enum class Component { memory, compute, host_link, gpu_links, network, cpu };
constexpr auto spellings(Component) {
  return std::array{"memory", "compute", "host_link", "gpu_links", "network", "cpu"};
}

// How much the figure differs between launches of the program on sound hardware.
enum class Steadiness {
  steady,    // well under 1%, as a GPU kernel
  variable,  // a few per cent, as a transfer over a link
  noisy,     // up to 20%, as anything that waits for the host
};
constexpr auto spellings(Steadiness) { return std::array{"steady", "variable", "noisy"}; }

struct Description {
  Scope scope = Scope::job;
  Component component = Component::cpu;
  Steadiness steadiness = Steadiness::noisy;
};

// What messages between ranks exercise. `where` holds their buffers, as in a case's name.
Component component_between(std::string_view where, std::size_t ranks, std::size_t hosts);

}  // namespace assay
