#include "device/tasks/feeds.h"

#include <algorithm>
#include <array>

#include "device/base/error.h"
#include "device/graph/string_tensor.h"
#include "device/tasks/values.h"

namespace textlite {
namespace {

/// A batch of 64 pictures of 512 by 512 fits. A file's stored shape cannot make us allocate without bound.
constexpr int64_t kMaxFeedElements = int64_t{1} << 26;

void check_feed_shape(const Shape& shape) {
  const int64_t count = shape.count();
  if (count == 0 || count > kMaxFeedElements) {
    fail(count == 0 ? ErrorCode::Damaged : ErrorCode::TooLarge,
         "the model's input has the shape {}; it must hold from 1 to {} numbers", shape.to_string(),
         kMaxFeedElements);
  }
}

float of_channel(const std::vector<float>& values, size_t channel, float fallback) {
  return values.empty() ? fallback : values[std::min(channel, values.size() - 1)];
}

/// A model with one channel sees the luma of ITU-R BT.601.
int channel_value(const Image& image, int64_t pixel, int channel, int channel_count) {
  const uint8_t* rgb = &image.pixels[pixel * Image::kChannels];
  return channel_count == 1 ? (rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 32768) >> 16 : rgb[channel];
}

}  // namespace

std::optional<IdInputs> IdInputs::find(const Description& model) {
  const std::vector<Port>& ports = model.inputs;
  const std::array<std::optional<size_t>, 3> positions = {
      ports.size() == 1 ? std::optional<size_t>(0)
                        : find_port(ports, {metadata::kIdsName, "input_ids", "input_word_ids"}),
      find_port(ports, {metadata::kMaskName, "attention_mask", "input_mask"}),
      find_port(ports, {metadata::kSegmentIdsName, "token_type_ids", "input_type_ids"})};
  if (!positions[0]) return std::nullopt;

  IdInputs inputs;
  const Port& ids = ports[*positions[0]];
  if (ids.tensor.type == DType::String) return std::nullopt;
  inputs.shape_ = ids.tensor.shape;
  const int rank = inputs.shape_.rank();
  if (model.task() == Task::MultipleChoice ? rank != 3 : rank != 1 && rank != 2) return std::nullopt;
  inputs.signature_ = ids.tensor.signature.value_or(inputs.shape_);

  for (size_t index = 0; index < ports.size(); ++index) {
    const auto role = std::find(positions.begin(), positions.end(), index);
    if (role == positions.end()) return std::nullopt;
    inputs.roles_.push_back(static_cast<InputRole>(role - positions.begin()));
  }
  check_feed_shape(inputs.shape_);
  return inputs;
}

Shape IdInputs::shape_for(const std::vector<Encoding>& encodings) const {
  Shape shape = shape_;
  if (shape.rank() > 1 && signature_[0] < 0) shape[0] = 1;
  if (has_free_choices()) shape[1] = static_cast<int32_t>(encodings.size());
  if (!fixed_length()) {
    shape[-1] = 1;
    for (const Encoding& encoding : encodings)
      shape[-1] = std::max<int64_t>(shape[-1], std::ssize(encoding.ids));
  }
  check_feed_shape(shape);
  return shape;
}

Feed IdInputs::feed(const Description& model, std::vector<Encoding> encodings, size_t unpooled_tokens) const {
  const Shape shape = shape_for(encodings);
  const size_t length = shape[-1];
  const size_t rows = shape.count() / length;
  Feed feed{.unpooled_tokens = unpooled_tokens, .batch = shape.rank() > 1 ? shape[0] : 1};

  // Only a graph that pools by itself knows the special mask value.
  const bool graph_pools = model.outputs[model.heads[0].output].tensor.shape.rank() < 3;
  const size_t marked_tokens = graph_pools ? unpooled_tokens : 0;
  for (size_t input = 0; input < roles_.size(); ++input) {
    std::vector<double> values(rows * length, roles_[input] == InputRole::Ids ? model.manifest.pad_id : 0);
    for (size_t row = 0; row < rows; ++row) {
      const Encoding& encoding = encodings[row % encodings.size()];
      const std::vector<int32_t>& numbers =
          roles_[input] == InputRole::Ids ? encoding.ids : encoding.type_ids;
      for (size_t position = 0; position < std::min(length, encoding.size()); ++position) {
        const int mask = position < marked_tokens ? kUnpooledMask : 1;
        values[row * length + position] = roles_[input] == InputRole::Mask ? mask : numbers[position];
      }
    }
    feed.tensors.push_back(tensor_of(values, shape, model.inputs[input].tensor));
  }
  for (const Encoding& encoding : encodings) feed.truncated |= encoding.truncated;
  feed.encodings = std::move(encodings);
  return feed;
}

bool IdInputs::takes_plain_ids(const Description& model) const {
  const auto is_int32 = [](const Port& port) { return port.tensor.type == DType::Int32; };
  return has_mask() && signature_ == Shape{1, -1} && std::ranges::all_of(model.inputs, is_int32);
}

Feed IdInputs::feed_characters(const CharacterTokenizer& tokenizer, std::string_view text,
                               size_t max_length) const {
  std::vector<int32_t> ids;
  Feed feed{.truncated = !tokenizer.encode(text, max_length, ids)};
  const Shape shape{1, static_cast<int32_t>(ids.size())};
  feed.tensors.reserve(roles_.size());
  for (const InputRole role : roles_) {
    feed.tensors.push_back({DType::Int32, shape, std::vector<uint8_t>(ids.size() * sizeof(int32_t))});
    auto* const values = reinterpret_cast<int32_t*>(feed.tensors.back().bytes.data());
    if (role == InputRole::Ids) std::ranges::copy(ids, values);
    if (role == InputRole::Mask) std::fill_n(values, ids.size(), 1);
  }
  return feed;
}

Feed feed_tensors(const Description& model, std::vector<TensorValue> tensors) {
  if (tensors.size() != model.inputs.size()) {
    fail(ErrorCode::BadInput, "the model takes {} tensors, not {}", model.inputs.size(), tensors.size());
  }
  for (size_t input = 0; input < tensors.size(); ++input) {
    const Tensor& wanted = model.inputs[input].tensor;
    if (tensors[input].type != DType::Float32 || wanted.type == DType::Float32) continue;
    const std::span<const float> values = tensors[input].view().as<float>();
    tensors[input] =
        tensor_of(std::vector<double>(values.begin(), values.end()), tensors[input].shape, wanted);
  }
  return {.tensors = std::move(tensors)};
}

Feed feed_string(const Description& model, std::string_view text) {
  // The Universal Sentence Encoder has three inputs, of which apps fill this one.
  const size_t text_input = find_port(model.inputs, {"res_text"}).value_or(0);
  Feed feed;
  for (size_t input = 0; input < model.inputs.size(); ++input) {
    const Port& port = model.inputs[input];
    Shape shape = port.tensor.shape;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (port.is_free(axis) || shape[axis] == 0) shape[axis] = 1;
    }
    if (shape.count() != 1) {
      fail(ErrorCode::Unsupported, "the input '{}' takes {} strings at a time; give them with --tensors",
           port.name, shape.count());
    }
    const std::array<std::string_view, 1> strings = {input == text_input ? text : std::string_view("")};
    feed.tensors.push_back({DType::String, shape, make_string_tensor(strings)});
  }
  return feed;
}

Feed feed_image(const Description& model, const Image& image) {
  const ImageSteps& steps = model.manifest.image;
  const Port& port = model.inputs[0];
  Shape shape = port.tensor.shape;
  if (port.is_free(0)) shape[0] = 1;
  check_feed_shape(shape);
  const int channels = shape[steps.channels_first ? 1 : 3];
  const int height_axis = steps.channels_first ? 2 : 1;
  const Image fitted = fit_image(image, steps, shape[height_axis + 1], shape[height_axis]);

  const int64_t pixels = int64_t{fitted.width} * fitted.height;
  std::vector<double> values(shape.count());
  for (int channel = 0; channel < channels; ++channel) {
    const double mean = of_channel(steps.mean, channel, 0);
    const double deviation = of_channel(steps.deviation, channel, 1);
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      const int64_t place = steps.channels_first ? channel * pixels + pixel : pixel * channels + channel;
      values[place] =
          (channel_value(fitted, pixel, channel, channels) * double{steps.scale} - mean) / deviation;
    }
  }
  for (size_t copy = pixels * channels; copy < values.size(); ++copy)
    values[copy] = values[copy - pixels * channels];
  return {.tensors = {tensor_of(values, shape, port.tensor)}, .batch = shape[0]};
}

}  // namespace textlite
