#pragma once

#include <memory>
#include <string>

#include "tools/assay/import/import_context.h"

// `task` and `host` are what the lines are labelled with, or empty.
namespace assay::logs {

std::unique_ptr<Reader> nccl_reader(ImportContext& log, std::optional<int> task);
std::unique_ptr<Reader> osu_reader(ImportContext& log);
std::unique_ptr<Reader> stream_reader(ImportContext& log, std::string host);
std::unique_ptr<Reader> cublas_reader(ImportContext& log, std::string host);

}  // namespace assay::logs
