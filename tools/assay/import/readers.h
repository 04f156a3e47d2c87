#pragma once

#include <memory>

#include "tools/assay/import/import_context.h"

namespace assay::logs {

// Reads the runs of one tool, from the lines of one rank or host.
class Reader : public PhraseReader {
 public:
  Reader(const Phrases& phrases, ImportContext& log, std::string_view host = {})
      : PhraseReader(phrases), log_(log), host_(host) {}
  virtual ~Reader() = default;

  // Takes the phrase or the row at the cursor.
  bool read(Cursor& at) {
    if (!read_phrase(at) && !read_row(at)) return false;
    last_line_ = log_.line;
    return true;
  }
  virtual bool in_table() const { return false; }

  // Ends the current run, if any, and hands over its measurements.
  virtual void close() = 0;

 protected:
  virtual bool read_row(Cursor& /*at*/) { return false; }

  std::vector<CommandLine> take_commands() { return log_.commands.take(commands_taken_); }
  const std::string& host() const { return host_.empty() ? log_.prompt_host : host_; }

  ImportContext& log_;
  std::uint64_t last_line_ = 0;  // that this reader understood

 private:
  std::string host_;
  std::uint64_t commands_taken_ = 0;
};

// `task` and `host` are what the lines are labelled with, or empty.
std::unique_ptr<Reader> nccl_reader(ImportContext& log, std::optional<int> task);
std::unique_ptr<Reader> osu_reader(ImportContext& log);
std::unique_ptr<Reader> stream_reader(ImportContext& log, std::string_view host);
std::unique_ptr<Reader> cublas_reader(ImportContext& log, std::string_view host);

}  // namespace assay::logs
