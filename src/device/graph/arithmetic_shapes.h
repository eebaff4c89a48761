#pragma once

#include "device/graph/operands.h"

// The shape rules of the operators that compute. Each may count on its operands being there, and on the
// values that `shape_operands` lists being known.

namespace textlite::shape_rules {

Shape same_for_all(InputViews inputs);
Shape select(const Shape& condition, const Shape& left, const Shape& right);
Shape reduce(const Shape& input, AxisSet axes, bool keep_dims);
Shape fully_connected(InputViews inputs, const Options& options);
Shape batch_matmul(const Shape& left, const Shape& right, const Options& options);
Shape convolution(InputViews inputs, const Options& options, bool depthwise);
Shape pool(const Shape& image, const Options& options);
Shape range(const TensorView& start, const TensorView& limit, const TensorView& delta);

/// `role` names the operand in the message.
void require_rank(const Shape& shape, int least, int most, std::string_view role);
void require_one_value(const TensorView& tensor, std::string_view role);

}  // namespace textlite::shape_rules
