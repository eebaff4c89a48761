#include "device/tasks/decode/decoder.h"

#include <algorithm>
#include <cmath>

#include "device/base/error.h"
#include "device/tasks/values.h"

namespace textlite {
namespace {

class RawDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

  void add(const Feed& /*feed*/, TensorViews outputs) override {
    std::vector<TensorValue>& copies = prediction_.outputs.emplace_back();
    for (const TensorView& output : outputs) {
      const std::span<const uint8_t> bytes = output.as<uint8_t>();
      const Quantization& quantization = model_.outputs[copies.size()].tensor.quantization;
      copies.push_back({output.type, output.shape, {bytes.begin(), bytes.end()}, quantization});
    }
  }
};

}  // namespace

std::vector<float> Decoder::values(TensorViews outputs, size_t head) const {
  return values(outputs, head, 0, outputs[model_.heads[head].output].shape.count());
}

std::vector<float> Decoder::values(TensorViews outputs, size_t head, int64_t first, int64_t count) const {
  const size_t output = model_.heads[head].output;
  return real_values(outputs[output], model_.outputs[output].tensor.quantization, first, count);
}

std::vector<float> Decoder::token_values(TensorViews outputs, size_t token) const {
  const Shape& shape = outputs[model_.heads[0].output].shape;
  if (shape.rank() < 2 || shape[-1] == 0) {
    fail(ErrorCode::Damaged, "the model's output, of shape {}, has no values for each token",
         shape.to_string());
  }
  return values(outputs, 0, static_cast<int64_t>(token) * shape[-1], shape[-1]);
}

std::unique_ptr<Decoder> make_decoder(const DecodeRequest& request) {
  const Task task = request.options.raw ? Task::Unknown : request.preprocessor.description().task();
  if (task == Task::TextClassification || task == Task::ImageClassification)
    return make_class_decoder(request);
  if (task == Task::FeatureExtraction) return make_embedding_decoder(request);
  // The other tasks point into the text, so an example that came as tensors gets its outputs as they are.
  if (!request.feeds[0].encodings.empty()) {
    if (task == Task::TokenClassification) return make_entity_decoder(request);
    if (task == Task::QuestionAnswering) return make_answer_decoder(request);
    if (task == Task::FillMask) return make_mask_decoder(request);
    if (task == Task::MultipleChoice) return make_choice_decoder(request);
  }
  return std::make_unique<RawDecoder>(request);
}

void apply_softmax(std::span<float> logits) {
  if (logits.empty()) return;
  const float highest = *std::max_element(logits.begin(), logits.end());
  double total = 0;
  for (float& value : logits) {
    value = std::exp(value - highest);
    total += value;
  }
  for (float& value : logits) value = static_cast<float>(value / total);
}

}  // namespace textlite
