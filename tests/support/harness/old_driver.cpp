#include <cstdlib>

// Stands in for libcuda. The runtime asks for its version first, and then gives up on it.
// NOLINTNEXTLINE(readability-identifier-naming): the driver's name
extern "C" int cuDriverGetVersion(int* version) {
  const char* text = std::getenv("OLD_DRIVER_VERSION");
  *version = text == nullptr ? 0 : static_cast<int>(std::strtol(text, nullptr, 10));
  return 0;
}
