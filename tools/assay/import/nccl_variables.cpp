#include "tools/assay/import/nccl_variables.h"

#include "support/core/text.h"

namespace assay::logs {

void NcclVariables::read(std::string_view before, std::string_view name, Cursor at) {
  constexpr std::size_t kLongestValue = 3;  // a digit, or a level such as NVL
  const std::string key(name);
  const bool from_nccl = at.take("set by environment to");
  // A script's comment. A root's prompt looks the same, but is followed by the command.
  if (!from_nccl && trim(before).starts_with('#') && !Cursor(at).find("_perf", 1000)) return;
  // The shell's command that the name is part of.
  before = before.substr(before.find_last_of(";&") + 1);
  if (contains(before, "unset ")) {
    exported_.erase(key);
    return;
  }
  const bool spaced = before.ends_with("env ");  // setenv, and MPICH's -genv and -env
  if (!at.take("=") && !from_nccl && !spaced) return;
  if (!at.take("\"")) at.take("'");
  const std::string_view value = at.name();
  if (value.empty() || value.size() > kLongestValue) return;
  const bool listed = before.empty() && at.at_line_end();  // as `env` prints it
  const bool lasts = listed || contains(before, "setenv ") || contains(before, "declare -x ") ||
                     (contains(before, "export ") && !contains(before, "-export "));
  passing_.erase(key);
  (lasts && !from_nccl ? exported_ : passing_)[key] = value;
}

Attributes NcclVariables::current() const {
  Attributes variables = passing_;
  variables.insert(exported_.begin(), exported_.end());
  return variables;
}

// Most versions of NCCL log NCCL_P2P_DISABLE=1 as the level LOC, which means the same.
bool force_the_network(const Attributes& variables) {
  const std::string level = fact_or(variables, "NCCL_P2P_LEVEL");
  return fact_or(variables, "NCCL_SHM_DISABLE") == "1" &&
         (fact_or(variables, "NCCL_P2P_DISABLE") == "1" || level == "LOC" || level == "0");
}

}  // namespace assay::logs
