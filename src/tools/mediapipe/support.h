#pragma once

#include "device/base/reporter.h"
#include "device/graph/model_file.h"
#include "device/tasks/manifest.h"
#include "device/tokenize/spec.h"
#include "tools/mediapipe/task_metadata.h"

namespace textlite::mediapipe {

/// Nothing for a task that neither MediaPipe nor the Task Library has.
std::optional<AppTask> app_task_for(Task task, bool takes_images);

/// Adds MediaPipe's metadata to an export in the one-file layout, after any quantization. Warns where
/// MediaPipe cannot load the model, or will tokenize differently. Does nothing for a task that MediaPipe
/// lacks. `tokenizer` is null for images and for a bare graph.
void add_support(const Manifest& manifest, const TokenizerSpec* tokenizer, ModelFile& model,
                 Reporter& reporter);

}  // namespace textlite::mediapipe
