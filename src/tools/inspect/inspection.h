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
  /// The task, labels, inputs and outputs.
  Description description;
  std::vector<std::string> signatures;
  /// Of all graphs.
  std::map<std::string, int> operators;
  /// "embedding tables (int8)" and so on, largest first. They add up to `bytes`; what tensors share counts
  /// once.
  std::vector<std::pair<std::string, uint64_t>> bytes_by_part;
  /// The values in its weights, whatever their type.
  uint64_t parameters = 0;
  /// The oldest release of LiteRT with all of the builtin operators, in TensorFlow Lite's numbering.
  std::string oldest_litert;
  /// The operators of the first graph that XNNPACK does not take.
  std::map<std::string, int> undelegated;
  std::vector<RuntimeVerdict> runtimes;
};

/// `path` is what messages and cures call the file. Throws only if its graphs cannot be read.
Inspection inspect_model(const Bytes& file, const std::string& path);

/// The line that `inspect --json` prints.
std::string to_json(const Inspection& inspection);

}  // namespace textlite::inspect
