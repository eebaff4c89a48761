#include "tools/export/weight_store.h"

#include <algorithm>

#include "device/base/error.h"

namespace textlite::exporter {
namespace {

constexpr size_t kShownWeights = 6;

/// Integers are buffers such as `position_ids`, and RoPE's frequencies come from the config.
bool is_trained(const std::string& name, const Weight& weight) {
  constexpr DType kFloats[] = {DType::Float32, DType::Float16, DType::BFloat16, DType::Float64};
  return std::ranges::count(kFloats, weight.type) > 0 && !name.ends_with(".inv_freq") &&
         !name.ends_with("position_ids") && !name.ends_with(".num_batches_tracked");
}

bool fits(const Shape& shape, const Shape& expected) {
  return std::ranges::equal(shape, expected, [](int32_t size, int32_t wanted) {
    return size > 0 && (size == wanted || wanted == kAnySize);
  });
}

std::string describe_expected(const Shape& shape) {
  std::string text = shape.to_string();
  for (size_t at = text.find("-1"); at != std::string::npos; at = text.find("-1")) text.replace(at, 2, "any");
  return text;
}

}  // namespace

WeightStore::WeightStore(const Weights& weights, std::string prefix) : prefix_(std::move(prefix) + '.') {
  for (const auto& [name, weight] : weights) {
    const auto [entry, is_new] = weights_.try_emplace(key_of(name), StoredWeight{name, weight});
    if (is_new) continue;
    // Of two spellings the encoder's own is used. The other stays, under a key that nothing asks for.
    StoredWeight other{name, weight};
    if (name.starts_with(prefix_)) std::swap(other, entry->second);
    weights_[' ' + other.name] = other;
  }
}

std::string WeightStore::key_of(std::string name) const {
  if (name.starts_with(prefix_)) name.erase(0, prefix_.size());
  // Checkpoints that were converted from TensorFlow spell a norm's weights so.
  const std::string module = name.substr(0, name.rfind('.') + 1);
  if (name.ends_with(".gamma")) return module + "weight";
  return name.ends_with(".beta") ? module + "bias" : name;
}

const Weight* WeightStore::find(const std::string& name) const {
  const auto entry = weights_.find(key_of(name));
  return entry == weights_.end() ? nullptr : &entry->second.weight;
}

TensorId WeightStore::constant(GraphBuilder& graph, const std::string& name, const Shape& expected) {
  const Weight* weight = find(name);
  if (weight == nullptr) {
    fail(ErrorCode::Damaged,
         "the weight {} is missing; check that the weights belong with this config.json, or save the model "
         "again",
         name);
  }
  if (!fits(weight->shape, expected)) {
    fail(ErrorCode::Damaged,
         "the weight {} has the shape {}, but the config calls for {}; check that the weights belong with "
         "this config.json, or save the model again",
         name, weight->shape.to_string(), describe_expected(expected));
  }
  TensorId& constant = weights_.at(key_of(name)).constant;
  if (constant == kNoTensor) {
    Bytes values = in_context(name, [&] { return weight->to_float32(); });
    constant = graph.constant(name, DType::Float32, weight->shape, std::move(values));
  }
  return constant;
}

void WeightStore::set(const std::string& name, Weight weight) {
  weights_[key_of(name)] = {name, std::move(weight)};
}

void WeightStore::excuse_all() {
  for (auto& entry : weights_) entry.second.is_excused = true;
}

void WeightStore::refuse_unused(const std::vector<std::string>& spare_modules) const {
  std::string names;
  size_t count = 0;
  for (const auto& entry : weights_) {
    const StoredWeight& stored = entry.second;
    const auto holds_it = [&](const std::string& module) {
      return (entry.first + '.').starts_with(module + '.');
    };
    if (stored.constant != kNoTensor || stored.is_excused || !is_trained(stored.name, stored.weight) ||
        std::ranges::any_of(spare_modules, holds_it)) {
      continue;
    }
    if (++count <= kShownWeights) names += fmt::format("{}{:.200}", count > 1 ? ", " : "", stored.name);
  }
  if (count == 0) return;
  if (count > kShownWeights) names += fmt::format(" and {} more", count - kShownWeights);
  fail(ErrorCode::Unsupported,
       "the export would leave out trained weights, and so not be this model: {}; if they are a head that "
       "transformers has, name its --task, or give --task feature-extraction to export the encoder without "
       "them",
       names);
}

}  // namespace textlite::exporter
