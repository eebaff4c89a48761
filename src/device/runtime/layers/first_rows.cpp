#include <algorithm>

#include "device/base/error.h"
#include "device/runtime/layers/make_kernel.h"
#include "device/runtime/packed_call.h"

namespace textlite {
namespace {

class FirstRows final : public Kernel {
 public:
  explicit FirstRows(int row_axis) : row_axis_(row_axis) {}

  void run(Call& call) const override {
    const std::span<const Sequence> sequences = static_cast<PackedCall&>(call).sequences();
    const TensorView& packed = call.input(0);
    const int64_t rows = sequences.back().first_row + sequences.back().length;

    Shape shape = packed.shape;
    if (shape.rank() <= row_axis_ || shape.count(0, row_axis_ + 1) != rows) {
      fail(ErrorCode::Damaged, "the input {} has no row for each token", shape.to_string());
    }
    shape[row_axis_] = static_cast<int32_t>(sequences.size());
    call.resize_output(0, shape);
    const size_t row_bytes = packed.bytes / rows;
    auto* out = call.out<uint8_t>();
    for (const Sequence& sequence : sequences) {
      out = std::copy_n(call.in<uint8_t>(0) + sequence.first_row * row_bytes, row_bytes, out);
    }
  }

 private:
  int row_axis_;
};

}  // namespace

std::unique_ptr<Kernel> make_first_rows(const Node& node) {
  return std::make_unique<FirstRows>(node.options.axis);
}

}  // namespace textlite
