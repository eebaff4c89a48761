#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "android/runtime/annotator/annotator.h"
#include "android/runtime/annotator/text.h"
#include "device/base/reporter.h"
#include "device/base/thread_pool.h"
#include "tools/io/reader.h"

namespace textlite::android {

/// What an annotator is asked of every text. At most one of the spans is given.
struct AnnotateOptions {
  std::optional<Span> select;
  std::optional<Span> classify;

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
  Span span;
  float score = 0;
  float priority = 0;
  /// Of a date: "day", "minute" and so on, and each of its readings.
  std::string granularity;
  std::vector<Time> times;
};

/// `path` is what messages call the file.
std::unique_ptr<const Annotator> load_annotator(const Bytes& file, const std::string& path, bool no_rules,
                                                Reporter& reporter);

/// Annotates batches of texts. The annotator must outlive it. One caller at a time.
class BatchAnnotator {
 public:
  BatchAnnotator(const Annotator& annotator, const AnnotateOptions& options);
  ~BatchAnnotator();

  /// Hands over the annotations of each row, in order. The rows before a bad one are still answered.
  void annotate(std::span<const io::Row> rows, Reporter& reporter,
                FunctionRef<void(const io::Row&, std::vector<Annotation>&&)> receive);

 private:
  class Worker;

  ThreadPool threads_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

/// The line that `annotate --json` prints for one text.
std::string to_json(const std::vector<Annotation>& annotations);

}  // namespace textlite::android
