#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/verdicts/verdicts.h"

namespace textlite::inspect {

struct RuntimeVerdict {
  /// As in JSON: "task_library".
  std::string_view key;
  /// For people: "Task Library".
  std::string_view title;
  verdicts::Verdict verdict;
};

struct Inspection {
  uint64_t bytes = 0;
  verdicts::InspectedModel model;
  std::vector<std::string> signatures;
  /// Of all graphs.
  std::map<std::string, int> operators;
  /// "embedding tables (int8)" and so on, largest first. They add up to `bytes`; what tensors share counts
  /// once.
  std::vector<std::pair<std::string, uint64_t>> bytes_by_part;
  /// The values in its weights, whatever their type.
  uint64_t parameters = 0;
  std::vector<RuntimeVerdict> runtimes;
};

/// `path` is what messages and cures call the file. Throws only if its graphs cannot be read.
Inspection inspect_model(const Bytes& file, const std::string& path);

/// The line that `inspect --json` prints.
std::string to_json(const Inspection& inspection);

}  // namespace textlite::inspect
