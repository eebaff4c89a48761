#include "tools/train/learning.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "device/kernels/elementwise.h"
#include "device/kernels/gemm.h"
#include "device/kernels/kernel_table.h"

namespace textlite::train {
namespace {

using kernels::Accumulate;
using kernels::MatrixView;

void multiply_here(const MatrixView& left, const MatrixView& right, float* out, Accumulate accumulate) {
  // Not thread_local: MinGW runs the destructor of one after it has freed its memory.
  alignas(64) std::array<float, kernels::kGemmScratch> scratch;
  kernels::gemm_on_one_thread(kernels::active_kernels().float_gemm, left, right, out, right.columns,
                              accumulate, scratch.data());
}

/// Makes each run of as many rows as there are inputs orthogonal, so that no output drags another along.
void make_orthogonal(LinearLayer& layer, float length) {
  const size_t width = layer.inputs;
  const auto dot = [&](const float* left, const float* right) {
    return std::inner_product(left, left + width, right, 0.0F);
  };
  for (size_t row = 0; row < layer.outputs; ++row) {
    float* const own = &layer.weights[row * width];
    for (size_t earlier = row - row % width; earlier < row; ++earlier) {
      const float* const other = &layer.weights[earlier * width];
      kernels::elementwise().add_scaled(other, -dot(own, other) / (length * length), own, width);
    }
    const float scale = length / std::sqrt(std::max(dot(own, own), 1e-12F));
    for (float& weight : std::span(own, width)) weight *= scale;
  }
}

constexpr float kLeastScore = 1e-7F;

/// Walks downhill from (0, 0), along one axis at a time, in ever smaller steps.
template <typename Height>
std::array<float, 2> find_lowest_point(Height height) {
  constexpr int kStepSizes = 5;
  constexpr int kMaxMoves = 12;
  std::array<float, 2> point = {};
  double lowest = height(point);
  for (int halvings = 0; halvings < kStepSizes; ++halvings) {
    for (float& coordinate : point) {
      float step = std::ldexp(0.5F, -halvings);
      for (int moves = 0; moves < kMaxMoves; ++moves) {
        const float before = std::exchange(coordinate, coordinate + step);
        if (const double here = height(point); here < lowest) {
          lowest = here;
          continue;
        }
        coordinate = before;
        if (moves > 0) break;
        step = -step;
      }
    }
  }
  return point;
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
  if (gain > 0) make_orthogonal(layer_, gain);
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

void TemperatureScaling::apply(LinearLayer& last_layer) const {
  for (float& weight : last_layer.weights) weight *= scale;
  apply(last_layer.bias);
}

void TemperatureScaling::apply(std::vector<float>& logits) const {
  for (size_t first = 0; first < logits.size(); first += offsets.size()) {
    for (size_t label = 0; label < offsets.size(); ++label)
      logits[first + label] = scale * logits[first + label] + offsets[label];
  }
}

Objective::Objective(const Corpus& corpus) : corpus_(corpus), repeats_(corpus.names.size(), 1) {
  if (corpus.multi_label) return;
  std::vector<int64_t> counts = corpus.label_counts(corpus.all_rows());
  for (int64_t& count : counts) count = std::max<int64_t>(count, 1);  // a teacher may never give some label
  double total = 0;
  for (const int64_t count : counts) total += std::sqrt(count);
  for (size_t label = 0; label < counts.size(); ++label) {
    repeats_[label] =
        static_cast<float>(std::sqrt(counts[label]) / total * corpus.texts.size() / counts[label]);
  }
}

Objective::BatchSampler::BatchSampler(const Objective& objective, const Rows& rows, int epochs, uint64_t seed)
    : objective_(objective),
      rows_(rows),
      random_(seed),
      batch_size_(static_cast<int>(std::clamp<size_t>(rows.size() / 16, 2, 32))),
      steps_((std::ssize(rows) * epochs + batch_size_ - 1) / batch_size_) {}

void Objective::BatchSampler::next(Rows& batch) {
  const Corpus& corpus = objective_.corpus_;
  for (batch.clear(); batch.size() < batch_size_; epoch_.pop_back()) {
    while (epoch_.empty()) {
      for (const uint32_t row : rows_) {
        const float repeats = corpus.multi_label ? 1 : objective_.repeats_[corpus.labels[row][0]];
        epoch_.insert(epoch_.end(), static_cast<size_t>(repeats + random_.fraction()), row);
      }
      random_.shuffle(epoch_);
    }
    batch.push_back(epoch_.back());
  }
}

std::vector<float> Objective::starting_bias() const {
  const auto rows = static_cast<float>(corpus_.texts.size());
  return io::transformed(corpus_.label_counts(corpus_.all_rows()), [&](int64_t count) {
    return corpus_.multi_label ? std::log((count + 1.0F) / (rows - count + 1)) : 0;
  });
}

void Objective::to_scores(std::span<float> logits) const {
  const kernels::ElementwiseKernels& kernels = kernels::elementwise();
  if (corpus_.multi_label)
    return kernels.unary(kernels::Unary::Logistic, logits.data(), logits.data(), logits.size());
  for (size_t first = 0; first < logits.size(); first += corpus_.names.size()) {
    kernels.softmax(&logits[first], 1, &logits[first], corpus_.names.size());
  }
}

void Objective::to_gradients(const Rows& rows, std::span<float> logits) const {
  to_scores(logits);
  // Products of smaller scores would be subnormal, which many processors compute slowly.
  kernels::elementwise().clamp(logits.data(), kLeastScore, 1, logits.data(), logits.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const size_t labels = corpus_.names.size();
    if (corpus_.soft_labels.empty()) {
      for (const int32_t label : corpus_.labels[rows[i]]) logits[i * labels + label] -= 1;
    } else {
      kernels::elementwise().add_scaled(&corpus_.soft_labels[rows[i] * labels], -1, &logits[i * labels],
                                        labels);
    }
  }
}

double Objective::loss(const HeldOut& held_out, const TemperatureScaling& calibration) const {
  std::vector<float> own;
  const auto surprise = [](float score) { return -std::log(std::max(score, kLeastScore)); };
  double total = 0;
  for (size_t i = 0; i < held_out.rows.size(); ++i) {
    own = calibration.offsets;
    kernels::elementwise().add_scaled(&held_out.logits[i * own.size()], calibration.scale, own.data(),
                                      own.size());
    to_scores(own);
    for (const int32_t label : corpus_.labels[held_out.rows[i]]) {
      total += surprise(own[label]) - (corpus_.multi_label ? surprise(1 - own[label]) : 0);
    }
    if (!corpus_.multi_label) continue;
    for (const float score : own) total += surprise(1 - score);
  }
  return total;
}

TemperatureScaling Objective::calibrate(const HeldOut& held_out) const {
  const auto calibration_at = [&](const std::array<float, 2>& point) {
    TemperatureScaling calibration{.scale = std::exp(point[0])};
    for (const float repeats : repeats_) {
      const float undo_repeats = -std::log(repeats);
      calibration.offsets.push_back(corpus_.multi_label ? point[1] : (1 + point[1]) * undo_repeats);
    }
    return calibration;
  };
  // The pull towards no change keeps a few rows that are all right from making every score 1.
  const auto height = [&](const std::array<float, 2>& point) {
    return loss(held_out, calibration_at(point)) + 2 * (point[0] * point[0] + point[1] * point[1]);
  };
  const std::array<float, 2> best = find_lowest_point(height);
  TemperatureScaling calibration = calibration_at(best);
  calibration.loss = height(best) / static_cast<double>(std::max<size_t>(held_out.rows.size(), 1));
  return calibration;
}

}  // namespace textlite::train
