#pragma once

#include <string>

#include "cli/command_line.h"
#include "jobs/android_files.h"
#include "jobs/android_quantization.h"

// What `inspect` and `quantize` do where `jobs::is_android_model`.

namespace textlite::cli {

void print_android_inspection(const std::string& path, bool json);

/// `--bits` and `--prune`.
void add_android_quantize_flags(Flags& flags, jobs::AndroidQuantizationOptions& options);

void print_android_quantization(const std::string& output, const jobs::AndroidQuantization& result,
                                bool json);

}  // namespace textlite::cli
