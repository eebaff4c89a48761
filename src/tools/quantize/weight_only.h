#pragma once

#include <span>

#include "device/graph/graph_editor.h"
#include "tools/quantize/calibration.h"
#include "tools/quantize/layers.h"
#include "tools/quantize/quantization.h"

namespace textlite::quantize {

class InputMoments;

/// For fp16, int8-dynamic and int4. `calibration` has an entry for each graph, or none; only int4 gains by
/// it. The pages of mapped weights are released once read.
ModelFile quantize_weights(ModelFile model, const QuantizationOptions& options,
                           std::span<const CalibrationSet> calibration, Reporter& reporter);

/// How a layer's weights are stored, from the smallest. Wide blocks hold 128 weights, and the others 32.
enum class Format { Int4Wide, Int4, Int8, Float16, Float32 };

/// Where an operator has no int4 kernel, its weights become int8. A table of short rows may get a finer
/// format that is no larger. `moments` may be null. Errors name the layer.
RoundedWeights round_layer(const WeightedLayer& layer, Format format, const InputMoments* moments,
                           ThreadPool& threads);

/// The model with `rounded[i]` in the place of `layers[i]`. Activations stay float.
ModelFile with_rounded_weights(const ModelFile& model, std::span<const WeightedLayer> layers,
                               std::span<const RoundedWeights> rounded);

/// A constant with the name and shape of `original`. Its scales run along `axis`.
TensorId add_rounded_weights(GraphEditor& editor, TensorId original, const RoundedWeights& rounded, int axis);

/// Emits a lookup, of any spelling, as `code` on a flat list of ids, and returns `output`. EMBEDDING_LOOKUP
/// alone knows a scale for each row.
TensorId emit_flat_lookup(GraphEditor& editor, OpCode code, const Operator& lookup, TensorId table,
                          TensorId output);

/// Emits a lookup from another table, which it copies rows of as they are stored.
TensorId emit_copying_lookup(GraphEditor& editor, const Operator& lookup, TensorId table, TensorId output);

}  // namespace textlite::quantize
