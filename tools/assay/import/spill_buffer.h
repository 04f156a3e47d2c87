#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <vector>

namespace assay::logs {

// Numbers that are read back in order. Full blocks go to a nameless temporary file; where that
// cannot be written, they stay in memory.
class SpillBuffer {
 public:
  class Reader {
   public:
    explicit Reader(const SpillBuffer& buffer) : buffer_(buffer) {}
    double next();  // throws if the file cannot be read back

   private:
    const SpillBuffer& buffer_;
    std::vector<double> block_;
    std::size_t position_ = 0;
  };

  explicit SpillBuffer(std::size_t block_size = std::size_t{1} << 20U) : block_size_(block_size) {}

  void add(double number);

 private:
  std::size_t block_size_;
  std::shared_ptr<std::FILE> file_;
  std::size_t in_file_ = 0;
  std::vector<double> rest_;
};

}  // namespace assay::logs
