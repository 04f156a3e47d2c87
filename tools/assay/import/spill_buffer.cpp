#include "tools/assay/import/spill_buffer.h"

#include <stdexcept>

#include <unistd.h>

namespace assay::logs {

// After one failed write the rest is longer than a block, so no other is tried.
void SpillBuffer::add(double number) {
  rest_.push_back(number);
  if (rest_.size() != block_size_) return;
  if (!file_) {
    std::FILE* file = std::tmpfile();
    if (file == nullptr) return;
    file_.reset(file, [](std::FILE* open) { std::fclose(open); });
  }
  const std::size_t bytes = block_size_ * sizeof(double);
  if (write(fileno(file_.get()), rest_.data(), bytes) != static_cast<ssize_t>(bytes)) return;
  in_file_ += block_size_;
  rest_.clear();
}

double SpillBuffer::Reader::next() {
  const std::size_t index = position_++;
  if (index >= buffer_.in_file_) return buffer_.rest_.at(index - buffer_.in_file_);
  if (index % buffer_.block_size_ == 0) {
    block_.resize(buffer_.block_size_);
    const std::size_t bytes = block_.size() * sizeof(double);
    if (pread(fileno(buffer_.file_.get()), block_.data(), bytes,
              static_cast<off_t>(index * sizeof(double))) != static_cast<ssize_t>(bytes)) {
      throw std::runtime_error("cannot read the rows back from their temporary file");
    }
  }
  return block_[index % buffer_.block_size_];
}

}  // namespace assay::logs
