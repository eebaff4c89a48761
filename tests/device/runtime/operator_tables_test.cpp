#include <gtest/gtest.h>

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "device/graph/shape_rules.h"
#include "device/graph/string_tensor.h"
#include "device/runtime/layers/make_kernel.h"

namespace textlite {
namespace {

/// Whether the operator's rule sizes its output for some number of small operands, all of one shape.
bool sizes_some_operands(OpCode code) {
  const std::array<int32_t, 2> zeros{};
  const std::array<int32_t, 2> ones{1, 1};
  Operator op;
  op.code = code;
  op.outputs = {0};
  for (const Shape& shape : {Shape{1}, Shape{1, 1}, Shape{1, 1, 1, 1}}) {
    for (const Shape& other_shape : {shape, Shape{1}, Shape{1, 2}}) {
      for (int variant = 0; variant < 16; ++variant) {
        const TensorView first{DType::Int32, shape, zeros.data(), sizeof zeros};
        const TensorView second{DType::Int32, other_shape, (variant & 4 ? ones : zeros).data(), sizeof zeros};
        const TensorView rest{DType::Int32, {1}, (variant & 8 ? ones : zeros).data(), sizeof zeros};
        const std::array inputs{&first, &second, &rest, &rest};
        op.inputs.assign(variant % 4 + 1, 0);
        Shape output;
        try {
          if (infer_shapes(op, std::span(inputs).first(op.inputs.size()), {&output, 1})) return true;
        } catch (const Error& error) {
          EXPECT_EQ(error.code(), ErrorCode::Damaged) << name_of(code) << ": " << error.what();
        }
      }
    }
  }
  return false;
}

TEST(OperatorTables, EveryKnownOperatorHasANameAShapeRuleAndAKernel) {
  for (int number = 0; number < 300; ++number) {
    Operator op;
    op.code = static_cast<OpCode>(number);
    SCOPED_TRACE(operator_name(op));
    EXPECT_EQ(has_kernel(op), is_known(op.code));
    EXPECT_EQ(sizes_some_operands(op.code) || op.code == OpCode::Where, is_known(op.code));
    EXPECT_FALSE(is_known(op.code) && name_of(op.code).empty());
  }
}

TEST(ShapeRules, WaitForAValueOnlyIfOneCanCome) {
  const Operator fill{OpCode::Fill, {0, 1}, {2}};
  TensorView sizes{DType::Int32, {2}};
  const TensorView filler{DType::Float32};
  const std::array<const TensorView*, 2> inputs{&sizes, &filler};
  Shape output;
  EXPECT_FALSE(infer_shapes(fill, inputs, {&output, 1}));
  sizes.type = DType::Resource;
  EXPECT_THROW(infer_shapes(fill, inputs, {&output, 1}), Error);
}

TEST(StringTensors, RefuseEveryCutAndEveryWildOffset) {
  const std::array<std::string_view, 3> texts{"one", "", "three"};
  const std::vector<uint8_t> whole = make_string_tensor(texts);
  const auto read = [](const std::vector<uint8_t>& bytes) {
    return StringTensor({DType::String, {3}, bytes.data(), bytes.size()});
  };
  EXPECT_EQ(read(whole)[2], "three");
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(read({whole.begin(), whole.begin() + size}), Error) << size;
  }
  for (size_t position = 0; position < 5 * sizeof(int32_t); ++position) {
    std::vector<uint8_t> damaged = whole;
    damaged[position] ^= 0x80;
    EXPECT_THROW(read(damaged), Error) << position;
  }
}

}  // namespace
}  // namespace textlite
