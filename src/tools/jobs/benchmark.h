#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/runtime/executor.h"

namespace textlite::jobs {

struct BenchmarkOptions {
  std::string model;
  /// Real tokens, special ones included. By default the length that the file is stored at.
  std::optional<int32_t> tokens;
  int threads = 1;
  double seconds = 1;
  bool profile = false;
};

struct BenchmarkResult {
  /// 0 for a model that takes no token ids.
  int32_t tokens = 0;
  int64_t runs = 0;
  double median_ms = 0;
  double min_ms = 0;
  double p95_ms = 0;
  double load_ms = 0;
  double first_run_ms = 0;
  uint64_t peak_rss_bytes = 0;
  std::string isa;
  FusionCounts fusions;
  /// Calls and seconds for one run.
  std::vector<StepTime> profile;
};

/// Times the graph alone, on a made-up input: tokenizing and reading the answer are left out.
BenchmarkResult benchmark(const BenchmarkOptions& options);

}  // namespace textlite::jobs
