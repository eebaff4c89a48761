#pragma once

#include "device/graph/operands.h"

// The rules behind `infer_shapes`. Each may count on its operands being there, and on the values that
// `shape_operands` lists being known.

namespace textlite::shape_rules {

// arithmetic.cpp
Shape same_for_all(InputViews inputs);
Shape with_last_axis(const Shape& input);
Shape select(const Shape& condition, const Shape& left, const Shape& right);
Shape reduce(const Shape& input, AxisSet axes, bool keep_dims);
Shape fully_connected(InputViews inputs, const Options& options);
Shape batch_matmul(const Shape& left, const Shape& right, const Options& options);
Shape convolution(InputViews inputs, const Options& options);
Shape depthwise_convolution(InputViews inputs, const Options& options);
Shape pool(const Shape& image, const Options& options);
Shape range(const TensorView& start, const TensorView& limit, const TensorView& delta);

// layout.cpp
Shape reshape(InputViews inputs, const Options& options);
Shape squeeze(const Shape& input, const Options& options);
Shape with_axis(const Shape& input, int64_t axis, int64_t size);
Shape transpose(const Shape& input, const TensorView& permutation);
Shape tile(const Shape& input, const TensorView& multiples);
Shape broadcast_to(const Shape& input, const TensorView& target);
Shape pad(InputViews inputs);
Shape update_slice(InputViews inputs);
Shape concatenation(InputViews inputs, const Options& options);
void unpack(const Shape& input, const Options& options, std::span<Shape> outputs);
void split(const Shape& input, const TensorView& axis, std::span<Shape> outputs);
void split_by_sizes(InputViews inputs, std::span<Shape> outputs);
Shape gather(const Shape& table, const Shape& ids, const Options& options);
Shape gather_nd(const Shape& table, const Shape& ids);
Shape embedding_lookup(const Shape& ids, const Shape& table);
Shape one_hot(InputViews inputs, const Options& options);

/// `role` names the operand in the message.
void require_rank(const Shape& shape, int least, int most, std::string_view role);
void require_one_value(const TensorView& tensor, std::string_view role);

}  // namespace textlite::shape_rules
