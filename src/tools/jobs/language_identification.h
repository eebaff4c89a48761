#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "device/base/thread_pool.h"
#include "device/tasks/prediction.h"
#include "tools/io/batches.h"

namespace textlite::jobs {

struct LanguageOptions {
  /// A classifier of ours, or Android's. Empty means the built-in one.
  std::string model;
  /// Codes with commas between them; empty for all.
  std::string languages;
  /// 0 means the available cores.
  int threads = 0;
};

/// Names the languages of batches of texts, with any model that `langid` takes. One caller at a time.
class LanguageIdentification {
 public:
  explicit LanguageIdentification(const LanguageOptions& options);

  ThreadPool& threads() { return threads_; }

  /// Fills `Prediction::labels`: at most `top_k`, all for 0, and by default 5. With `spans`, it also fills
  /// `entities`, with the parts of the text by language. Each of `threads()` may call it at once.
  Prediction rank(std::string_view text, std::optional<size_t> top_k, bool spans, int thread);
  /// Ranks each row.
  void identify(std::span<const io::Row> rows, std::optional<size_t> top_k, bool spans, Reporter& reporter,
                FunctionRef<void(const io::Row&, Prediction&&)> receive);

 private:
  ThreadPool threads_;
  /// One for each thread.
  std::vector<std::function<Prediction(std::string_view text, size_t top_k, bool spans)>> rankers_;
};

}  // namespace textlite::jobs
