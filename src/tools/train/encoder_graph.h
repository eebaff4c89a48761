#pragma once

#include "device/tasks/manifest.h"
#include "tools/train/vector_head.h"

// What training adds to the graph of an encoder, whose only output is a vector for each text.

namespace textlite::train {

/// Makes the tokenizer give a token for `kColumnSeparator`, and follows the vector with the mean of each
/// column's tokens. Returns false, having only made the separator a space, if the encoder has no token to
/// spare.
bool pool_by_column(int32_t columns, ModelFile& encoder, Manifest& manifest);

/// Puts the head's scores in place of the vector.
void append_head(const VectorHead& head, ModelFile& encoder);

/// A layer of zeros to tune with, on the vector. The outputs become its logits, and the vector at length 1.
void append_tuning_head(std::vector<float> bias, ModelFile& encoder);

/// The same on each token's vector, in place of the pooling. Throws if the encoder has no such vectors.
void append_tagging_head(int32_t tags, ModelFile& encoder);

/// Replaces the outputs by one that is made from the first.
void append_to_output(FunctionRef<void(GraphBuilder&, TensorId)> add_output, ModelFile& model);

/// The width of a token's vector, or else of the output.
int32_t state_width(const Graph& encoder);

/// 0 if they cannot be told apart.
int64_t count_layers(const Graph& encoder);
ModelFile with_first_layers(ModelFile encoder, int64_t layers);

}  // namespace textlite::train
