#pragma once

#include <dlfcn.h>
#include <infiniband/verbs.h>

namespace assay {

// libibverbs, loaded at run time so that the program starts without it. Posting and polling need no
// entry here, since the header reaches them through the device. What the library lacks is null.
struct Verbs {
  void* library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_LOCAL);  // MPI may share it

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a name
#define ASSAY_VERB(name) \
  decltype(&ibv_##name) name = reinterpret_cast<decltype(name)>(dlsym(library, "ibv_" #name))
  // NOLINTEND(bugprone-macro-parentheses)
  ASSAY_VERB(get_device_list);
  ASSAY_VERB(open_device);
  ASSAY_VERB(close_device);
  ASSAY_VERB(query_device);
  ASSAY_VERB(query_port);
  ASSAY_VERB(query_gid);
  ASSAY_VERB(alloc_pd);
  ASSAY_VERB(dealloc_pd);
  ASSAY_VERB(reg_mr_iova2);   // since rdma-core 28
  ASSAY_VERB(reg_dmabuf_mr);  // since 34
  ASSAY_VERB(dereg_mr);
  ASSAY_VERB(create_cq);
  ASSAY_VERB(destroy_cq);
  ASSAY_VERB(create_qp);
  ASSAY_VERB(modify_qp);
  ASSAY_VERB(destroy_qp);
  ASSAY_VERB(wc_status_str);
#undef ASSAY_VERB
};

inline const Verbs& verbs() {
  static const Verbs loaded;
  return loaded;
}

}  // namespace assay
