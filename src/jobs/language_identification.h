#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "data/reader.h"
#include "tasks/prediction.h"

namespace textlite::jobs {

/// What `langid` is asked. One of `texts` and `input` is given.
struct LanguageOptions {
  std::vector<std::string> texts;
  std::string input;
  data::ReadOptions columns;

  /// Empty means the built-in one.
  std::string model;
  /// Codes with commas between them; empty for all.
  std::string languages;
  /// 0 for all.
  size_t top_k = 5;
  /// 0 means the available cores.
  int threads = 0;
};

/// Takes some rows and their languages, as `Prediction::labels`. The next rows may be long in coming.
using LanguageReceiver = FunctionRef<void(std::span<const data::Row>, std::span<const Prediction>)>;

/// Streams the answers in input order.
void identify_languages(const LanguageOptions& options, LanguageReceiver receive);

}  // namespace textlite::jobs
