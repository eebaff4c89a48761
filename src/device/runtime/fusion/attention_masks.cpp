// A graph spells a causal or sliding mask as a T x T bias, and grouped heads as copies of the keys and
// values. Given as a few numbers instead, they take no memory, and attention passes over the keys that are
// hidden.
#include <array>
#include <map>

#include "device/runtime/fusion/passes.h"

namespace textlite {
namespace {

using kernels::KeyBand;

class MaskMatcher {
 public:
  MaskMatcher(FusionEditor& editor, int32_t tokens) : editor_(editor), tokens_(tokens) {}

  std::optional<KeyBand> match(TensorId bias) {
    if (tokens_ < 2 || !editor_.shape_is_inferred(bias) ||
        editor_.shape(bias) != Shape{1, 1, tokens_, tokens_})
      return std::nullopt;
    const bool is_band =
        editor_[bias].is_constant() ? match_values(editor_[bias].data.as<float>()) : match_operators(bias);
    return is_band ? std::optional(band_) : std::nullopt;
  }

 private:
  /// At a fixed length, the mask was folded into a constant.
  bool match_values(std::span<const float> values) {
    if (std::ssize(values) != int64_t{tokens_} * tokens_) return false;
    const auto at = [&](int32_t query, int32_t key) { return values[size_t{1} * query * tokens_ + key]; };
    for (band_.after = 0; band_.after + 1 < tokens_ && at(0, band_.after + 1) == 0;) ++band_.after;
    for (band_.before = 0; band_.before + 1 < tokens_ && at(band_.before + 1, 0) == 0;) ++band_.before;
    band_.hidden = std::min(at(0, tokens_ - 1), at(tokens_ - 1, 0));
    for (int32_t query = 0; query < tokens_; ++query) {
      for (int32_t key = 0; key < tokens_; ++key) {
        const bool is_seen = key - query <= band_.after && query - key <= band_.before;
        if (at(query, key) != (is_seen ? 0 : band_.hidden)) return false;
      }
    }
    return true;
  }

  /// CAST(gap > reach) * hidden
  bool match_operators(TensorId bias) {
    const Node* product = editor_.producer(bias, OpCode::Mul);
    const std::optional<float> hidden = product ? editor_.scalar_of(product->inputs[1]) : std::nullopt;
    if (!hidden) return false;
    band_.hidden = *hidden;
    TensorId flags = product->inputs[0];
    while (const Node* cast = editor_.producer(flags, OpCode::Cast)) flags = cast->inputs[0];
    const Node* greater = editor_.producer(flags, OpCode::Greater);
    const std::optional<int32_t> reach = greater ? integer_of(greater->inputs[1]) : std::nullopt;
    if (!reach || *reach < 0) return false;
    const Node* larger = editor_.producer(greater->inputs[0], OpCode::Maximum);
    return larger ? limit_side(larger->inputs[0], *reach) && limit_side(larger->inputs[1], *reach)
                  : limit_side(greater->inputs[0], *reach);
  }

  /// `gap` must be the query's position less the key's, or the other way round.
  bool limit_side(TensorId gap, int32_t reach) {
    const Node* difference = editor_.producer(gap, OpCode::Sub);
    if (!difference || !counts_up(difference->inputs[0]) || !counts_up(difference->inputs[1])) return false;
    const std::array shapes{editor_.shape(difference->inputs[0]), editor_.shape(difference->inputs[1])};
    const bool looks_back = shapes[0] == Shape{1, 1, tokens_, 1};
    (looks_back ? band_.before : band_.after) = reach;
    return shapes[looks_back ? 0 : 1] == Shape{1, 1, tokens_, 1} &&
           shapes[looks_back ? 1 : 0] == Shape{1, 1, 1, tokens_};
  }

  /// Whether it holds 0, 1, 2...: as a constant, or as the exclusive CUMSUM of a row times 0 plus 1.
  bool counts_up(TensorId id) {
    while (const Node* reshape = editor_.producer(id, OpCode::Reshape)) id = reshape->inputs[0];
    if (const std::span<const int32_t> values = editor_.integers_of(id); !values.empty()) {
      return std::ranges::all_of(values,
                                 [&](const int32_t& value) { return value == &value - values.data(); });
    }
    const Node* running = editor_.producer(id, OpCode::Cumsum);
    if (!running || !running->options.exclusive || running->options.reverse ||
        integer_of(running->inputs[1]) != 1 || editor_.shape(id) != Shape{1, tokens_}) {
      return false;
    }
    const Node* ones = editor_.producer(running->inputs[0], OpCode::Add);
    const Node* zeros = ones ? editor_.producer(ones->inputs[0], OpCode::Mul) : nullptr;
    return zeros && integer_of(ones->inputs[1]) == 1 && integer_of(zeros->inputs[1]) == 0;
  }

  std::optional<int32_t> integer_of(TensorId id) const {
    const std::span<const int32_t> values = editor_.integers_of(id);
    return values.size() == 1 ? std::optional(values[0]) : std::nullopt;
  }

  FusionEditor& editor_;
  int32_t tokens_;
  KeyBand band_;
};

/// The heads of which `id` holds each several times in a row, as RESHAPE(CONCATENATION(heads, heads...)).
TensorId before_repeats(FusionEditor& editor, TensorId id) {
  const Node* reshape = editor.producer(id, OpCode::Reshape);
  const Node* joined = reshape ? editor.producer(reshape->inputs[0], OpCode::Concatenation) : nullptr;
  if (!joined || joined->options.axis != 3 || !editor.shape_is_inferred(id)) return kNoTensor;
  const TensorId heads = joined->inputs[0];
  const Shape& few = editor.shape(heads);
  const Shape& many = editor.shape(id);
  const bool repeats = std::ranges::count(joined->inputs, heads) == std::ssize(joined->inputs) &&
                       editor.is_float(heads) && few.rank() == 4 && few[2] > 0 &&
                       few == Shape{many[0], many[1], few[2], many[3]};
  return repeats ? heads : kNoTensor;
}

void group_heads(FusionEditor& editor, Node& attention) {
  const TensorId keys = before_repeats(editor, attention.inputs[1]);
  const TensorId values = before_repeats(editor, attention.inputs[2]);
  if (keys == kNoTensor || values == kNoTensor || editor.shape(keys)[2] != editor.shape(values)[2]) return;
  attention.group = std::max(1, editor.shape(attention.inputs[1])[2] / editor.shape(keys)[2]);
  attention.inputs[1] = keys;
  attention.inputs[2] = values;
}

bool feeds_integer_layer(FusionEditor& editor, TensorId id) {
  if (const Node* reshape = editor.only_consumer(id, OpCode::Reshape)) id = reshape->outputs[0];
  if (!editor.has_one_use(id)) return false;
  const Node& layer = editor.nodes[editor.consumers(id)[0]];
  return layer.kind == NodeKind::Linear && bits_of(editor[layer.weights(0)].type) <= 8;
}

}  // namespace

int describe_attention(FusionEditor& editor) {
  int masks = 0;
  std::map<TensorId, std::optional<KeyBand>> known;
  for (Node& node : editor.nodes) {
    if (node.kind != NodeKind::Attention) continue;
    group_heads(editor, node);
    node.is_rounded_after = feeds_integer_layer(editor, node.outputs[0]);
    for (auto index = std::ssize(node.bias_factors); index-- > 0;) {
      const auto bias = node.inputs.begin() + Node::kFirstBias + index;
      const auto [entry, is_new] = known.try_emplace(*bias);
      if (is_new) entry->second = MaskMatcher(editor, editor.shape(*bias)[-1]).match(*bias);
      std::optional<KeyBand> mask = entry->second;
      if (mask) mask->hidden *= node.bias_factors[index];
      if (!mask || !(mask->hidden <= KeyBand::kMaskedScore)) continue;
      node.masks.push_back(*mask);
      node.bias_factors.erase(node.bias_factors.begin() + index);
      node.inputs.erase(bias);
      ++masks;
    }
  }
  editor.refresh();
  return masks;
}

}  // namespace textlite
