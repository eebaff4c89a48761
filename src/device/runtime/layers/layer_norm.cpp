#include <algorithm>

#include "device/base/error.h"
#include "device/kernels/elementwise.h"
#include "device/runtime/layers/make_kernel.h"
#include "device/runtime/layers/share_rows.h"

namespace textlite {
namespace {

class LayerNorm final : public Kernel {
 public:
  explicit LayerNorm(const Node& node) : epsilon_(node.epsilon), has_shift_(node.input(2) != kNoTensor) {}

  void run(Call& call) const override {
    const Shape& shape = call.input(0).shape;
    const int64_t width = call.input(1).shape.count();
    if (shape.rank() == 0 || shape[-1] != width) {
      fail(ErrorCode::Damaged, "the input {} does not fit a scale of {} values", shape.to_string(), width);
    }
    call.resize_output(0, shape);
    const float* const in = call.in<float>(0);
    const float* const scale = call.in<float>(1);
    const float* const shift = has_shift_ ? call.in<float>(2) : nullptr;
    float* const out = call.out<float>();
    share_rows(call.threads(), shape.count() / width, width, [&](int64_t first, int64_t rows, int) {
      rows_.layer_norm(in + first * width, scale, shift, epsilon_, out + first * width, width, rows);
    });
  }

 private:
  const kernels::ElementwiseKernels& rows_ = kernels::elementwise();
  float epsilon_;
  bool has_shift_;
};

}  // namespace

std::unique_ptr<Kernel> make_layer_norm(const Node& node) { return std::make_unique<LayerNorm>(node); }

}  // namespace textlite
