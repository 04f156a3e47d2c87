#include "bench/compat/tool_command.h"
#include "bench/families.h"
#include "kernels/gemm.h"
#include "support/harness/suite.h"

int main(int argc, char** argv) {
  using namespace assay;
  Suite suite{.families = all_families(), .versions = {{"blas", host_blas_version()}}};
  if (const std::string cublas = gpu_blas_version(); !cublas.empty())
    suite.versions["cublas"] = cublas;
  std::vector<std::string> arguments{argv + 1, argv + argc};
  try {
    if (auto mode = compat::compat_mode_for({argv, argv + argc})) {
      arguments = std::move(mode->arguments);
      suite.display = std::move(mode->display);
      suite.help = std::move(mode->help);
    }
  } catch (const UsageError& error) {
    suite.refusal = error.what();
  }
  return run_suite(suite, arguments);
}
