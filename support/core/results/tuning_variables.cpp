#include <algorithm>
#include <cctype>

#include "support/core/results/result.h"
#include "support/core/scan.h"
#include "support/core/text.h"

namespace assay {
namespace {

// Narrower than NCCL_ and the like, so that a site's own variable under such a name stays out.
const Wordings kAllowed{// clang-format off
    "NCCL_ALGO", "NCCL_PROTO", "NCCL_BUFFSIZE", "NCCL_NTHREADS", "NCCL_DEBUG", "NCCL_IB_",
    "NCCL_SOCKET_", "NCCL_NSOCKS_", "NCCL_NET", "NCCL_P2P_", "NCCL_SHM_", "NCCL_MIN_", "NCCL_MAX_",
    "NCCL_NVLS_", "NCCL_COLLNET_", "NCCL_CROSS_NIC", "NCCL_PXN_", "NCCL_CUMEM_", "NCCL_MNNVL_",
    "NCCL_TOPO_FILE", "NCCL_GRAPH_", "NCCL_TUNER_", "NCCL_GDR", "NCCL_DMABUF_", "NCCL_LL",
    "NCCL_IGNORE_CPU_AFFINITY", "NCCL_LAUNCH_", "NCCL_CGA_", "NCCL_CTA_", "NCCL_LOCAL_REGISTER",
    "NCCL_RUNTIME_CONNECT", "NCCL_PAT_", "NCCL_WIN_", "NCCL_CHECK_", "NCCL_NVB_", "NCCL_OOB_",
    "OMPI_MCA_btl", "OMPI_MCA_pml", "OMPI_MCA_mtl", "OMPI_MCA_coll", "OMPI_MCA_osc",
    "OMPI_MCA_opal_cuda", "OMPI_MCA_accelerator", "OMPI_MCA_mpi_leave_pinned",
    "OMPI_MCA_mpi_yield_when_idle", "OMPI_MCA_hwloc_base_binding_policy",
    "UCX_TLS", "UCX_NET_DEVICES", "UCX_RNDV_", "UCX_IB_", "UCX_MAX_", "UCX_MEMTYPE_", "UCX_CUDA_",
    "UCX_ZCOPY_", "FI_PROVIDER", "FI_EFA_", "FI_CXI_",
    "OMP_NUM_THREADS", "OMP_PROC_BIND", "OMP_PLACES", "OMP_WAIT_POLICY", "OMP_DYNAMIC",
    "GOMP_CPU_AFFINITY", "OPENBLAS_NUM_THREADS", "OPENBLAS_CORETYPE",
    "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_", "CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING",
    "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "CUBLAS_WORKSPACE_CONFIG", "CUBLAS_EMULAT",
    "NVIDIA_TF32_OVERRIDE", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HSA_ENABLE_SDMA",
    "HSA_XNACK"};  // clang-format on

// Under a prefix above, text is kept only for names that end so. Another may be a site's secret.
const Wordings kTextEndings{
    // clang-format off
    "_level", "_ifname", "_hca", "_family", "_range", "_file", "_filename", "_plugin", "_subsys",
    "_mode", "_policy", "_scheme", "_protocol", "_algorithm", "_mechanism", "_include", "_exclude",
    "_devices", "_tls", "_order", "_strategy", "_monitor", "_thresh", "_size", "_type", "_types",
    "_methods", "_proto", "_iface", "_path", "_merge"};  // clang-format on

const Wordings kSwitches{"y",     "n",   "yes",  "no",  "on",      "off",     "true",
                         "false", "try", "auto", "inf", "enabled", "disabled"};

const Wordings kSecretWords{"token",  "secret", "pass",    "pwd", "key", "cred",  "auth",
                            "cookie", "bearer", "private", "psk", "_pw", "login", "licen"};

const Wordings kSecretStarts{"ghp_", "gho_",   "ghs_", "github_pat", "glpat-", "sk-", "sk_",  "xox",
                             "hf_",  "nvapi-", "AKIA", "ASIA",       "AIza",   "eyJ", "-----"};

bool names_a_secret(std::string_view text) { return contains_any(lower_case(text), kSecretWords); }

// No setting has a word this long; keys and hashes do.
bool has_random_run(std::string_view value) {
  constexpr int kLongestWord = 19;
  int run = 0;
  for (const unsigned char letter : value) {
    run = std::isalnum(letter) != 0 || letter == '+' ? run + 1 : 0;
    if (run > kLongestWord) return true;
  }
  return false;
}

// As in 8, 0x7fff, -1 or 64kb.
bool is_number_or_switch(std::string_view value) {
  constexpr std::size_t kLongest = 12;
  const std::string lower = lower_case(value);
  if (is_one_of(lower, kSwitches)) return true;
  return !lower.empty() && lower.size() <= kLongest && lower.find_first_of("0123456789") <= 1 &&
         lower.find_first_not_of("0123456789abcdefxkmgsu.-") == std::string::npos;
}

bool is_allowed(std::string_view name) {
  return starts_with_any(name, kAllowed) && (name.ends_with("_IB_PKEY") || !names_a_secret(name));
}

bool holds_text(std::string_view name) {
  const std::string lower = lower_case(name);
  const auto ends = [&](std::string_view ending) { return lower.ends_with(ending); };
  return is_one_of(name, kAllowed) || std::ranges::any_of(kTextEndings, ends);
}

bool looks_secret(std::string_view value) {
  return names_a_secret(value) || has_random_run(value) || contains_any(value, {"@", "?"}) ||
         starts_with_any(value, kSecretStarts);
}

}  // namespace

Attributes tuning_variables(const char* const* environment) {
  Attributes variables;
  for (; *environment != nullptr; ++environment) {
    const std::string_view name = before(*environment, "=");
    const std::string_view value = after(*environment, "=");
    if (!contains(*environment, "=") || !is_allowed(name) || looks_secret(value)) continue;
    variables.emplace(name, holds_text(name) || is_number_or_switch(value) ? value : "(set)");
  }
  return variables;
}

}  // namespace assay
