#pragma once

#include <optional>
#include <string>

#include "device/base/reporter.h"
#include "device/tasks/session.h"
#include "tools/evaluate/score.h"
#include "tools/io/reader.h"

namespace textlite::jobs {

struct EvaluationOptions {
  std::string data;
  io::ReadOptions columns;
  std::optional<std::string> prompt;
  bool always_answer = false;
};

/// Scores the session's model on a labelled data file, which it streams.
evaluate::Score evaluate_model(Session& session, const EvaluationOptions& options, Reporter& reporter);

/// The line that `eval --json` prints.
std::string to_json(const evaluate::Score& score);

}  // namespace textlite::jobs
