#pragma once

#include "tools/verdicts/verdicts.h"

/// The verdicts of MediaPipe Tasks and the Task Library, and the demands that they have in common.
namespace textlite::mediapipe {

using verdicts::Refusal;
using verdicts::refuse;
using verdicts::Subject;
using verdicts::Verdict;

Verdict on_mediapipe(const Subject& subject);
Verdict on_task_library(const Subject& subject);

enum class InputKind { Image, String, Regex, Bert, SentenceEncoder, Other };

/// Which preprocessor the inputs' number, types and ranks call for.
InputKind input_kind(const Subject& subject);

bool has_free_length(const Tensor& ids);

/// What the Task Library demands, and MediaPipe did before it moved to LiteRT's CompiledModel.
Refusal check_older_runner(const Subject& subject);

/// The metadata and the zip can be read, and LiteRT's strict verifier passes.
Refusal check_container(const Subject& subject);

/// The inputs, and their metadata, are what their preprocessor needs.
Refusal check_inputs(const Subject& subject);

/// Each output's metadata fits it, and the files that it names are there.
Refusal check_output_metadata(const Subject& subject);

/// Where an app's answers will differ from what the model's author meant.
std::vector<std::string> tokenizer_notes(const Subject& subject);

/// The rows of the table in which the input's ids are looked up, if the graph is plain enough to tell.
std::optional<int32_t> table_rows(const Graph& graph, TensorId ids);

}  // namespace textlite::mediapipe
