#pragma once

#include "tools/verdicts/verdicts.h"

/// Whether MediaPipe Tasks and the Task Library load a file, and give the model's answers.
namespace textlite::mediapipe {

using verdicts::Verdict;

Verdict on_mediapipe(const verdicts::InspectedModel& model);
Verdict on_task_library(const verdicts::InspectedModel& model);

}  // namespace textlite::mediapipe
