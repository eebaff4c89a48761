#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "data/reader.h"
#include "tasks/session.h"

namespace textlite::jobs {

/// What `run` is asked. Exactly one of `texts`, `images`, `input` and `tensors` is given.
struct RunOptions {
  std::vector<std::string> texts;
  std::vector<std::string> images;
  std::string input;
  data::ReadOptions columns;
  std::string tensors;

  // These go with every text.
  std::optional<std::string> pair;
  std::vector<std::string> choices;
  std::optional<std::string> prompt;

  PredictOptions predict;
};

class RunListener {
 public:
  virtual ~RunListener() = default;
  virtual void receive(const Example& example, const Prediction& prediction) = 0;
  /// The next prediction may be long in coming.
  virtual void pause() = 0;
};

/// Streams the predictions in input order. Throws for options that do not suit the model.
void run_model(Session& session, const RunOptions& options, RunListener& listener);

}  // namespace textlite::jobs
