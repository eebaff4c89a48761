#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/base/reporter.h"
#include "device/tasks/session.h"
#include "tools/io/batches.h"
#include "tools/io/option_checks.h"

namespace textlite::jobs {

/// For `mediapipe_tokenizer`.
inline constexpr io::Choice<bool> kTokenizers[] = {{"exact", false}, {"mediapipe", true}};

/// What `run` is asked. Exactly one of the source's three, `images` and `tensors` is given.
struct RunOptions {
  io::TextSource source;
  std::vector<std::string> images;
  std::string tensors;

  // These go with every text.
  std::optional<std::string> pair;
  std::string pair_file;
  std::vector<std::string> choices;
  std::optional<std::string> prompt;

  PredictOptions predict;
};

class RunListener {
 public:
  virtual ~RunListener() = default;
  virtual void receive(const io::Row& row, const Example& example, const Prediction& prediction) = 0;
  /// The next prediction may be long in coming.
  virtual void pause() = 0;
};

/// Streams the predictions in input order. Throws for options that do not suit the model.
void run_model(Session& session, RunOptions options, Reporter& reporter, RunListener& listener);

}  // namespace textlite::jobs
