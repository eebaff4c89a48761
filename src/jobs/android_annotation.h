#pragma once

#include <optional>
#include <string>
#include <vector>

#include "android/annotator/text.h"
#include "base/function_ref.h"
#include "base/reporter.h"
#include "data/reader.h"

namespace textlite::jobs {

/// What `annotate` is asked. One of `texts` and `input` is given, and at most one of the spans.
struct AnnotateOptions {
  std::string model;
  std::vector<std::string> texts;
  std::string input;
  data::ReadOptions columns;

  std::optional<android::Span> select;
  std::optional<android::Span> classify;
  bool no_rules = false;

  std::string locales = "en";
  /// Empty means the system's zone, and now. The time is ISO 8601, or milliseconds since 1970.
  std::string time_zone;
  std::string reference_time;

  /// 0 means the available cores.
  int threads = 0;
};

struct Annotation {
  struct Time {
    int64_t epoch_ms = 0;
    std::string iso;
  };

  std::string label;
  std::string text;
  android::Span span;
  float score = 0;
  float priority = 0;
  /// Of a date: "day", "minute" and so on, and each of its readings.
  std::string granularity;
  std::vector<Time> times;
};

/// Hands over the annotations of each text, in input order, a batch of texts at a time.
void annotate(const AnnotateOptions& options, Reporter& reporter,
              FunctionRef<void(const std::vector<std::vector<Annotation>>&)> receive);

/// The line that `annotate --json` prints for one text.
std::string annotations_json(const std::vector<Annotation>& annotations);

}  // namespace textlite::jobs
