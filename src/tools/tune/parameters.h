#pragma once

#include <span>
#include <vector>

#include "device/base/thread_pool.h"
#include "device/graph/graph.h"

namespace textlite::tune {

/// A constant of the graph that learns, with its gradient and Adam's moments.
struct Parameter {
  TensorId tensor = kNoTensor;
  Bytes original;
  std::vector<float> values;
  /// Weight decay spares biases and norms.
  bool is_matrix = false;
  /// Of the learning rate.
  float rate_factor = 1;

  /// For a table that is only looked up in, the width of its rows; else 0. Such a table has a gradient and
  /// moments only for the rows that were ever read, and a step moves only those that its batch read.
  size_t row_width = 0;
  /// Those rows, in the order of their places in `gradient` and the moments.
  std::vector<int32_t> known_rows;
  std::vector<int32_t> place_of_row;
  /// Since the last step, with repeats.
  std::vector<int32_t> read_rows;

  std::vector<float> gradient;
  std::vector<float> means;
  std::vector<float> squares;

  Parameter(TensorId id, const Tensor& constant, bool is_table);

  /// For a table. It is valid until the next call.
  float* gradient_of_row(int32_t row);
};

struct AdamSettings {
  float rate = 0;
  float weight_decay = 0;
  /// A longer gradient is scaled down to this length.
  float max_norm = 1;
};

/// Takes AdamW's `step`th step, counting from 1, and clears the gradients. Returns false, and moves nothing,
/// if a gradient is not finite.
bool adamw_step(std::span<Parameter> parameters, int64_t step, const AdamSettings& settings,
                ThreadPool& threads);

/// Back to the original values, and to no moments.
void reset(std::span<Parameter> parameters);

enum class Moments { Without, With };
using WriteBytes = FunctionRef<void(std::span<const uint8_t>)>;

/// Writes all that has changed since `reset`.
void save_parameters(std::span<const Parameter> parameters, Moments moments, WriteBytes write);
/// Takes that from the front of `bytes`. Throws ErrorCode::Damaged if it does not fit.
void load_parameters(std::span<Parameter> parameters, Moments moments, Bytes& bytes);

}  // namespace textlite::tune
