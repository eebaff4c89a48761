#pragma once

#include <optional>
#include <string>

#include "device/base/reporter.h"
#include "device/tasks/session.h"
#include "tools/evaluate/decisions.h"
#include "tools/evaluate/examples.h"
#include "tools/io/reader.h"
#include "tools/jobs/searching.h"

namespace textlite::jobs {

struct EvaluationOptions {
  std::string data;
  io::ReadOptions columns;
  std::optional<std::string> prompt;
  PredictOptions predict;
  /// The labels, for a model that ranks choices.
  evaluate::ChoiceSource choices;

  std::optional<float> threshold;
  std::optional<double> min_precision;
  /// Where to write the wrong rows, and a page with plots; each may be empty.
  std::string errors;
  std::string html;

  /// With an index, the data is queries. The rest goes with that.
  std::string index;
  SearchChoices search;
  /// For messages.
  std::string model_path;
  /// For a reranker.
  int threads = 1;
};

/// Scores the session's model on a labelled data file, which it streams.
evaluate::Score evaluate_model(Session& session, const EvaluationOptions& options, Reporter& reporter);

/// What `evaluate_model` does with an index.
evaluate::Score evaluate_search(Session& session, const EvaluationOptions& options, Reporter& reporter);

std::string evaluation_page(const evaluate::Score& score, const evaluate::Decisions& decisions,
                            std::string_view data);

/// The line that `eval --json` prints.
std::string to_json(const evaluate::Score& score);

}  // namespace textlite::jobs
