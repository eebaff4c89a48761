#pragma once

#include "tools/verdicts/verdicts.h"

/// Whether MediaPipe Tasks and the Task Library load a file, and give the model's answers.
namespace textlite::mediapipe {

using verdicts::Verdict;

Verdict on_mediapipe(const verdicts::InspectedModel& model);
Verdict on_task_library(const verdicts::InspectedModel& model);

/// The rows of the table in which the input's ids are looked up, if the graph is plain enough to tell.
std::optional<int32_t> table_rows(const Graph& graph, TensorId ids);

}  // namespace textlite::mediapipe
