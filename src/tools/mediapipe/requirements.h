#pragma once

#include "tools/verdicts/verdicts.h"

/// What both MediaPipe Tasks and the Task Library require of a file.
namespace textlite::mediapipe {

using verdicts::InspectedModel;
using verdicts::Refusal;
using verdicts::refuse;

enum class InputKind { Image, String, Regex, Bert, SentenceEncoder, Other };

/// Which preprocessor the inputs' number, types and ranks call for.
InputKind input_kind(const InspectedModel& model);

bool has_free_length(const Tensor& ids);

/// What the Task Library demands, and MediaPipe did before it moved to LiteRT's CompiledModel.
Refusal check_older_runner(const InspectedModel& model);

/// The metadata and the zip can be read, and LiteRT's strict verifier passes.
Refusal check_container(const InspectedModel& model);

/// The inputs, and their metadata, are what their preprocessor needs.
Refusal check_inputs(const InspectedModel& model);

/// Each output's metadata fits it, and the files that it names are there.
Refusal check_output_metadata(const InspectedModel& model);

/// The rows of the table in which the input's ids are looked up, if the graph is plain enough to tell.
std::optional<int32_t> table_rows(const Graph& graph, TensorId ids);

}  // namespace textlite::mediapipe
