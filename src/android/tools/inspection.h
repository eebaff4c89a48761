#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "android/runtime/formats.h"
#include "device/base/bytes.h"

namespace textlite::android {

struct AndroidMatrixFacts {
  std::string name;
  int32_t rows = 0;
  int32_t columns = 0;
  std::string type;
  size_t bytes = 0;
};

struct NamedCount {
  std::string name;
  size_t count = 0;
};

/// What is inside one of Android's models.
struct AndroidInspection {
  bool is_annotator = false;
  int32_t version = 0;
  size_t bytes = 0;
  /// The languages, or the collections that the classification network knows.
  std::vector<std::string> labels;
  std::vector<AndroidMatrixFacts> matrices;
  /// They add up to `bytes`.
  std::vector<NamedCount> bytes_by_part;

  // Of an annotator.
  std::string locales;
  int32_t buckets = 0;
  int32_t pruned_buckets = 0;
  std::vector<NamedCount> rules_by_label;
  std::vector<std::string> date_locales;
  /// Kinds of rule that keep it from running without --no-rules.
  std::vector<std::string> unimplemented;
};

/// Whether the path is a file that starts as one of Android's models does.
bool is_android_model(const std::string& path);

/// Loads the model, so it throws for one that is damaged. `path` is what messages call the file.
AndroidInspection inspect_android_model(const Bytes& file, const std::string& path);

/// The line that `inspect --json` prints.
std::string to_json(const AndroidInspection& inspection);

}  // namespace textlite::android
