#include "tools/export/weight_store.h"

#include <algorithm>

#include "device/base/error.h"

namespace textlite::exporter {
namespace {

/// The name that a norm's weight had in checkpoints converted from TensorFlow.
std::string older_spelling(const std::string& name) {
  const std::string module = name.substr(0, name.rfind('.') + 1);
  if (name.ends_with(".weight")) return module + "gamma";
  return name.ends_with(".bias") ? module + "beta" : name;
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

const Weight* WeightStore::find(const std::string& name) const {
  const std::string older = older_spelling(name);
  for (const std::string& spelling : {prefix_ + "." + name, prefix_ + "." + older, name, older}) {
    if (const auto entry = weights_.find(spelling); entry != weights_.end()) return &entry->second;
  }
  return nullptr;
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
  if (!constants_.contains(weight)) {
    Bytes values = in_context(name, [&] { return weight->to_float32(); });
    constants_[weight] = graph.constant(name, DType::Float32, weight->shape, std::move(values));
  }
  return constants_[weight];
}

void WeightStore::accept_either(const std::string& name, const std::string& other_name) {
  const Weight* other = find(other_name);
  if (find(name) == nullptr && other != nullptr) weights_[name] = *other;
}

}  // namespace textlite::exporter
