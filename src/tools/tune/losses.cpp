#include "tools/tune/losses.h"

#include <algorithm>
#include <cmath>

#include "device/base/error.h"
#include "tools/tune/rules.h"

namespace textlite::tune {
namespace {

/// Keeps logarithms finite, and products clear of the subnormal numbers, which many processors compute
/// slowly.
constexpr float kLeastProbability = 1e-12F;

double surprise(float probability) { return -std::log(std::max(probability, kLeastProbability)); }

/// `found` comes in as the output, and leaves as the loss's gradient by it.
Miss score_row(Loss loss, std::span<float> found, std::span<const float> wanted) {
  const kernels::ElementwiseKernels& math = kernels::elementwise();
  Miss miss;
  if (loss == Loss::Softmax) {
    const auto best = std::max_element(found.begin(), found.end()) - found.begin();
    miss.error = wanted[best] < *std::max_element(wanted.begin(), wanted.end()) ? 1 : 0;
    math.softmax(found.data(), 1, found.data(), found.size());
  }
  if (loss == Loss::Sigmoid) math.unary(kernels::Unary::Logistic, found.data(), found.data(), found.size());
  for (size_t i = 0; i < found.size(); ++i) {
    if (loss == Loss::SquaredError) {
      miss.loss = miss.error += (found[i] - wanted[i]) * (found[i] - wanted[i]);
      found[i] = 2 * (found[i] - wanted[i]);
      continue;
    }
    miss.loss += wanted[i] * surprise(found[i]);
    if (loss == Loss::Sigmoid) {
      miss.loss += (1 - wanted[i]) * surprise(1 - found[i]);
      miss.error += (found[i] > 0.5F) != (wanted[i] > 0.5F) ? 1 : 0;
    }
    found[i] = std::max(found[i], kLeastProbability) - wanted[i];
  }
  return miss;
}

}  // namespace

int64_t scored_rows(Loss loss, const TrainingSample& sample, int32_t width) {
  if (loss != Loss::Softmax) return 1;
  int64_t rows = 0;
  int32_t last = -1;
  for (const OutputTarget& target : sample.targets)
    rows += std::exchange(last, target.position / width) != target.position / width;
  return rows;
}

Miss score_text(Tape& tape, int text, Loss loss, std::span<const OutputTarget> targets, float smoothing,
                float weight) {
  const TensorId output = tape.graph().outputs[0];
  const int32_t width = tape.shape(output, text)[-1];
  if (!targets.empty() && targets.back().position >= tape.shape(output, text).count())
    fail(ErrorCode::Unsupported, "the encoder gives fewer vectors than it has tokens; give another encoder");
  if (loss != Loss::Softmax) smoothing = 0;
  Miss total;
  if (loss == Loss::Softmax && targets.empty()) return total;
  std::vector<float> wanted;
  std::vector<float> found;
  do {
    const int32_t start = targets.empty() ? 0 : targets[0].position / width * width;
    wanted.assign(width, smoothing / static_cast<float>(width));
    for (; !targets.empty() && targets[0].position < start + width; targets = targets.subspan(1))
      wanted[targets[0].position - start] += (1 - smoothing) * targets[0].value;
    found.assign(tape.floats(output, text) + start, tape.floats(output, text) + start + width);
    const Miss miss = score_row(loss, found, wanted);
    total = {total.loss + miss.loss, total.error + miss.error};
    if (weight != 0)
      kernels::elementwise().add_scaled(found.data(), weight, tape.gradient(output, text) + start, width);
  } while (!targets.empty());
  return total;
}

double contrast_pairs(Tape& tape, TensorId vectors, std::span<const TrainingSample> samples, float weight) {
  constexpr float kLogitsPerCosine = 10;
  const kernels::ElementwiseKernels& math = kernels::elementwise();
  const int32_t width = tape.shape(vectors, 0)[-1];
  const int texts = tape.texts();
  std::vector<float> found(texts);
  std::vector<float> wanted(texts);
  double loss = 0;
  for (int anchor = 0; anchor < texts; ++anchor) {
    const int32_t group = samples[anchor].group;
    const auto mates = std::ranges::count(samples, group, &TrainingSample::group) - 1;
    if (group < 0 || mates == 0) continue;
    for (int other = 0; other < texts; ++other) {
      found[other] =
          kLogitsPerCosine * math.dot(tape.floats(vectors, anchor), tape.floats(vectors, other), width);
      wanted[other] = samples[other].group == group ? 1 / static_cast<float>(mates) : 0;
    }
    found[anchor] = -100 * kLogitsPerCosine;
    wanted[anchor] = 0;
    loss += score_row(Loss::Softmax, found, wanted).loss;
    for (int other = 0; other < texts; ++other) {
      const float factor = weight * kLogitsPerCosine * found[other];
      math.add_scaled(tape.floats(vectors, other), factor, tape.gradient(vectors, anchor), width);
      math.add_scaled(tape.floats(vectors, anchor), factor, tape.gradient(vectors, other), width);
    }
  }
  return loss;
}

}  // namespace textlite::tune
