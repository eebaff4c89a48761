#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/graph/model_file.h"
#include "tools/quantize/rounding.h"

namespace textlite::quantize {

/// What an operator does with its weights, and so which forms they may take.
enum class Role {
  Linear,       // FULLY_CONNECTED
  Convolution,  // CONV_2D
  Table,        // a lookup of whole rows
  Expanded,     // no fast kernel takes integer weights with float inputs, so DEQUANTIZE expands them at load
};

struct WeightUse {
  Role role;
  /// Which of the operator's inputs they are.
  size_t input;
};

/// Nothing unless the operator has constant float weights that can be quantized.
std::optional<WeightUse> weight_use(const Graph& graph, const Operator& op);

/// The lookups whose ids are this tensor, but for changes of shape and type, as indexes of operators.
std::vector<size_t> lookups_of(const Graph& graph, TensorId ids);

/// One matrix of weights, with every operator that shares it.
struct WeightedLayer {
  struct User {
    size_t graph;
    size_t op;
    WeightUse use;
  };

  std::string name;
  WeightMatrix weights;
  std::vector<User> users;
  /// Of all the model's weights.
  double share = 0;
  /// Too small to matter to the file's size, as a classifier's last layer is.
  bool is_minor = false;

  bool has_role(Role role) const { return count_users(role) > 0; }
  bool has_only(Role role) const { return count_users(role) == users.size(); }
  size_t count_users(Role role) const;
};

std::vector<WeightedLayer> find_layers(const ModelFile& model);

/// Rewrites as FULLY_CONNECTED each BATCH_MATMUL by a constant matrix, and on request each 1x1 convolution.
/// It alone has per-channel scales in every scheme, and int4 in blocks.
void rewrite_as_fully_connected(Graph& graph, bool convolutions_too);

/// The model as quantization needs it: with a stored shape for each computed tensor, since XNNPACK reads
/// those of quantized operators. Throws if it is quantized already, or an operator's operands are missing.
ModelFile prepared_float_model(ModelFile model);

}  // namespace textlite::quantize
