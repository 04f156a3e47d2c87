#pragma once

#include <map>
#include <ostream>
#include <string>
#include <vector>

#include <sys/types.h>

#include "tests/common/scratch.h"

namespace assay::test {

using Arguments = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

struct Finished {
  int status = 0;  // as a shell gives it: 128 + N for signal N
  std::string out;
  std::string err;

  std::string text() const { return out + err; }
};
std::ostream& operator<<(std::ostream& stream, const Finished& finished);

// A child in a session of its own, started through no shell. What is left of it dies with this.
class Process {
 public:
  explicit Process(const Arguments& command, const Variables& variables = {},
                   const std::string& input = "/dev/null");
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t pid() const { return pid_; }
  std::string out() const;
  std::vector<pid_t> living() const;  // every process of the session

  // Throws if the child outlasts the limit, which guards against hangs and measures nothing.
  Finished wait(double limit_seconds = 600);

 private:
  Scratch scratch_;
  pid_t pid_ = 0;
  bool reaped_ = false;
};

Finished run(const Arguments& command, const Variables& variables = {});
Finished run_assay(const Arguments& arguments);
bool on_path(const std::string& program);
Arguments operator+(Arguments first, const Arguments& second);

}  // namespace assay::test
