#include "tools/train/linear_layer.h"

#include <algorithm>
#include <cmath>

#include "device/kernels/elementwise.h"
#include "device/kernels/gemm.h"
#include "device/kernels/kernel_table.h"

namespace textlite::train {
namespace {

using kernels::Accumulate;
using kernels::MatrixView;

void multiply_here(const MatrixView& left, const MatrixView& right, float* out, Accumulate accumulate) {
  thread_local std::vector<float> scratch(kernels::kGemmScratch);
  kernels::gemm_on_one_thread(kernels::active_kernels().float_gemm, left, right, out, right.columns,
                              accumulate, scratch.data());
}

}  // namespace

void LinearLayer::apply(const float* in, int64_t rows, float* out) const {
  for (int64_t row = 0; row < rows; ++row) std::ranges::copy(bias, out + row * outputs);
  multiply_here(MatrixView::row_major(in, rows, inputs),
                MatrixView::row_major(weights.data(), outputs, inputs).transposed(), out, Accumulate::Yes);
}

TensorId LinearLayer::add_to(GraphBuilder& graph, TensorId input, Activation activation) const {
  const TensorId weights_id = graph.floats("weights", {outputs, inputs}, weights);
  return graph.fully_connected(input, weights_id, graph.floats("bias", {outputs}, bias), activation);
}

TrainableLayer::TrainableLayer(int32_t inputs, std::vector<float> bias, float gain, Random& random)
    : layer_{inputs, static_cast<int32_t>(bias.size()), std::vector<float>(inputs * bias.size()),
             std::move(bias)},
      weights_(layer_.weights.size()),
      bias_(layer_.bias.size()) {
  const float limit = gain * std::sqrt(3.0F / static_cast<float>(inputs));
  for (float& weight : layer_.weights) weight = (2 * random.fraction() - 1) * limit;
}

void TrainableLayer::learn(const float* in, const float* gradients, int64_t rows, float rate,
                           float* input_gradients) {
  const auto gradient_matrix = MatrixView::row_major(gradients, rows, layer_.outputs);
  if (input_gradients) {
    multiply_here(gradient_matrix,
                  MatrixView::row_major(layer_.weights.data(), layer_.outputs, layer_.inputs),
                  input_gradients, Accumulate::No);
  }
  multiply_here(gradient_matrix.transposed(), MatrixView::row_major(in, rows, layer_.inputs),
                weights_.gradients.data(), Accumulate::No);
  std::ranges::fill(bias_.gradients, 0.0F);
  const auto add_scaled = kernels::elementwise().add_scaled;
  for (int64_t row = 0; row < rows; ++row)
    add_scaled(gradients + row * layer_.outputs, 1, bias_.gradients.data(), layer_.outputs);

  const auto steps = static_cast<float>(++steps_);
  rate *= std::sqrt(1 - std::pow(kernels::kAdamSquareDecay, steps)) /
          (1 - std::pow(kernels::kAdamMeanDecay, steps));
  weights_.step(layer_.weights, rate);
  bias_.step(layer_.bias, rate);
}

void TrainableLayer::Moments::step(std::vector<float>& values, float rate) {
  kernels::active_kernels().learning.adam_step({values.data(), means.data(), squares.data(), values.size()},
                                               gradients.data(), rate);
}

}  // namespace textlite::train
