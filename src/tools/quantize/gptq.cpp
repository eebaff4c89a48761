#include "tools/quantize/gptq.h"

#include <cmath>
#include <map>
#include <numeric>

#include "device/base/half.h"
#include "device/kernels/elementwise.h"
#include "device/kernels/gemm.h"

namespace textlite::quantize {
namespace {

using kernels::Accumulate;
using kernels::MatrixView;

constexpr int64_t kPendingRows = 1024;
constexpr int64_t kMomentsPanel = 256;
constexpr int64_t kCholeskyPanel = 64;
/// Wider layers are rounded plainly: H would take over 256 MB.
constexpr int64_t kWidestMoments = 8192;
/// Added to H's diagonal, as a share of its mean. It keeps H invertible, and stops overfitting.
constexpr float kDamping = 0.01F;

/// Rounds a band of rows. They are held transposed, so that a step works on one column of all of them.
class FeedbackRounder {
 public:
  FeedbackRounder(const WeightMatrix& weights, int64_t first_row, int64_t rows, const InputMoments& moments,
                  int32_t block_size)
      : first_row_(first_row),
        rows_(rows),
        columns_(weights.columns),
        block_size_(block_size),
        moments_(moments),
        errors_(rows * columns_),
        feedback_(rows * block_size),
        scales_(rows) {
    for (int64_t row = 0; row < rows; ++row) {
      const std::span values(weights.row(first_row + row), columns_);
      require_finite(values);
      units_.push_back(int4_scale_unit(values));
      for (int64_t column = 0; column < columns_; ++column) {
        errors_[column * rows + row] = values[column];
      }
    }
  }

  /// The loss is |E L|², whose term k is L[k][k] E[k] plus the sum of L[j][k] E[j] over j > k.
  /// Going from the last column to the first, that sum is known in time for E[k] to cancel it.
  void round(std::span<uint8_t> pairs, std::span<uint16_t> block_scales) {
    for (int64_t first = columns_ - block_size_; first >= 0; first -= block_size_) {
      gather_feedback(first);
      choose_scales(first, block_scales);
      for (int64_t column = first + block_size_ - 1; column >= first; --column) {
        round_column(first, column, pairs);
      }
    }
  }

 private:
  void gather_feedback(int64_t first) {
    const int64_t end = first + block_size_;
    if (end == columns_) return;
    ThreadPool alone;
    const MatrixView factors{moments_.row(end) + first, columns_ - end, block_size_, columns_};
    kernels::gemm(factors.transposed(), MatrixView::row_major(&errors_[end * rows_], columns_ - end, rows_),
                  feedback_.data(), rows_, alone);
  }

  float target(int64_t first, int64_t column, int64_t row) const {
    return errors_[column * rows_ + row] +
           feedback_[(column - first) * rows_ + row] / moments_.row(column)[column];
  }

  void choose_scales(int64_t first, std::span<uint16_t> block_scales) {
    std::vector<float> block(block_size_);
    for (int64_t row = 0; row < rows_; ++row) {
      for (int64_t index = 0; index < block_size_; ++index) block[index] = target(first, first + index, row);
      scales_[row] = best_int4_scale(block, units_[row]);
      block_scales[((first_row_ + row) * columns_ + first) / block_size_] = float_to_float16(scales_[row]);
    }
  }

  void round_column(int64_t first, int64_t column, std::span<uint8_t> pairs) {
    float* errors = &errors_[column * rows_];
    for (int64_t row = 0; row < rows_; ++row) {
      const float integer = nearest_int4(target(first, column, row) / scales_[row]);
      pairs[((first_row_ + row) * columns_ + column) / 2] |=
          column % 2 == 0 ? pack_int4(integer, 0) : pack_int4(0, integer);
      errors[row] -= integer * scales_[row];
    }
    const kernels::ElementwiseKernels& vectors = kernels::elementwise();
    for (int64_t earlier = first; earlier < column; ++earlier) {
      vectors.add_scaled(errors, moments_.row(column)[earlier], &feedback_[(earlier - first) * rows_], rows_);
    }
  }

  int64_t first_row_;
  int64_t rows_;
  int64_t columns_;
  int32_t block_size_;
  const InputMoments& moments_;
  std::vector<float> errors_;    // [column][row]: the weight until it is rounded, and then its error
  std::vector<float> feedback_;  // [column of the block][row]: the sum of L[j][k] E[j] so far
  std::vector<float> scales_;
  std::vector<float> units_;
};

}  // namespace

void InputMoments::add(std::span<const float> rows, ThreadPool& threads) {
  if (rows.size() % width_ != 0) return;
  pending_.insert(pending_.end(), rows.begin(), rows.end());
  if (pending_.size() >= kPendingRows * width_) flush(threads);
}

void InputMoments::flush(ThreadPool& threads) {
  const auto rows = static_cast<int64_t>(pending_.size()) / width_;
  for (int64_t first = 0; rows > 0 && first < width_; first += kMomentsPanel) {
    const int64_t end = std::min(width_, first + kMomentsPanel);
    const MatrixView panel{&pending_[first], rows, end - first, width_};
    kernels::gemm(panel.transposed(), {pending_.data(), rows, end, width_}, &matrix_[first * width_], width_,
                  threads, Accumulate::Yes);
  }
  count_ += rows;
  pending_.clear();
}

void InputMoments::factor(ThreadPool& threads) {
  flush(threads);
  pending_.shrink_to_fit();
  for (int64_t index = 0; index < width_; ++index) {
    energies_.push_back(row(index)[index] / static_cast<float>(std::max<int64_t>(count_, 1)));
  }
  const auto mean =
      static_cast<float>(std::accumulate(energies_.begin(), energies_.end(), 0.0) * count_ / width_);
  // With fewer inputs than dimensions, H says little about most directions.
  const float scarcity = std::max(1.0F, 4.0F * width_ / std::max<int64_t>(count_, 1));
  const float damping = std::max(kDamping * scarcity * mean, 1e-20F);
  for (int64_t first = 0; first < width_; first += kCholeskyPanel) {
    factor_panel(first, std::min(width_, first + kCholeskyPanel), damping, threads);
  }
}

/// Cholesky's method for the columns from `first` to `end`, given those before them.
void InputMoments::factor_panel(int64_t first, int64_t end, float damping, ThreadPool& threads) {
  const int64_t size = end - first;
  std::vector<float> earlier((width_ - first) * size);
  if (first > 0) {
    const MatrixView top{row(first), size, first, width_};
    kernels::gemm({row(first), width_ - first, first, width_}, top.transposed(), earlier.data(), size,
                  threads);
  }
  const kernels::ElementwiseKernels& vectors = kernels::elementwise();
  for (int64_t index = first; index < width_; ++index) {
    float* values = &matrix_[index * width_];
    for (int64_t column = first; column < std::min(end, index + 1); ++column) {
      const float rest = values[column] - earlier[(index - first) * size + column - first] -
                         vectors.dot(values + first, row(column) + first, column - first);
      values[column] =
          column == index ? std::sqrt(std::max(rest, 0.0F) + damping) : rest / row(column)[column];
    }
  }
}

std::vector<std::shared_ptr<InputMoments>> measure_moments(const ModelFile& model,
                                                           std::span<const WeightedLayer> layers,
                                                           std::span<const CalibrationSet> calibration,
                                                           ThreadPool& threads, Reporter& reporter) {
  // Layers that read the same tensors, as query, key and value do, share their moments.
  using Place = std::pair<size_t, TensorId>;
  std::map<std::pair<std::vector<Place>, int64_t>, std::shared_ptr<InputMoments>> distinct;
  std::multimap<Place, InputMoments*> readers;
  std::vector<std::shared_ptr<InputMoments>> moments(layers.size());
  for (size_t index = 0; index < layers.size() && !calibration.empty(); ++index) {
    std::vector<Place> places;
    for (const WeightedLayer::User& user : layers[index].users) {
      if (calibration[user.graph].samples.empty()) continue;
      places.emplace_back(user.graph, model.graphs[user.graph].operators[user.op].inputs[0]);
    }
    const WeightedLayer& layer = layers[index];
    if (places.empty() || layer.is_minor || layer.weights.columns > kWidestMoments ||
        !layer.has_only(Role::Linear))
      continue;
    std::shared_ptr<InputMoments>& shared = distinct[{places, layers[index].weights.columns}];
    if (!shared) {
      shared = std::make_shared<InputMoments>(layers[index].weights.columns);
      for (const Place& place : places) readers.emplace(place, shared.get());
    }
    moments[index] = shared;
  }
  for (size_t graph = 0; graph < calibration.size() && !readers.empty(); ++graph) {
    const auto add = [&](TensorId id, const ObservedRows& rows) {
      const auto [first, end] = readers.equal_range({graph, id});
      for (auto reader = first; reader != end; ++reader) reader->second->add(rows.values, threads);
    };
    observe_samples(model.graphs[graph], calibration[graph], threads, reporter, add);
  }
  for (const auto& [key, shared] : distinct) {
    reporter.poll();
    shared->factor(threads);
  }
  return moments;
}

RoundedWeights round_with_feedback(const WeightMatrix& weights, const InputMoments& moments,
                                   int32_t block_size, ThreadPool& threads) {
  constexpr int64_t kBand = 192;
  require_finite(moments.energies());
  std::vector<uint8_t> pairs(weights.count() / 2);
  std::vector<uint16_t> scales(weights.count() / block_size);
  threads.for_each((weights.rows + kBand - 1) / kBand, [&](int64_t band, int) {
    const int64_t first = band * kBand;
    FeedbackRounder(weights, first, std::min(kBand, weights.rows - first), moments, block_size)
        .round(pairs, scales);
  });
  weights.data.release_pages();
  return {.type = DType::Int4,
          .data = Bytes::own(std::move(pairs)),
          .block_size = block_size,
          .block_scales = Bytes::own(std::move(scales))};
}

}  // namespace textlite::quantize
