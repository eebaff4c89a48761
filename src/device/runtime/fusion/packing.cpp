// PackedSequence packing, or unpadding.
//
// Finds the encoder: the attention nodes, and the row-by-row nodes between and around them. Rewrites it to
// run on packed rows, and works out when the padded rows, or all but the first of the last layer, can be left
// out.
#include <algorithm>
#include <map>
#include <set>

#include "device/runtime/fusion/passes.h"
#include "device/runtime/fusion/token_rows.h"

namespace textlite {
namespace {

enum class Stage { Before, Encoder, After };

class Packer {
 public:
  Packer(FusionEditor& editor, const Shape& queries)
      : editor_(editor), rows_(editor, queries[0], queries[1]), tokens_(queries[1]) {}

  std::optional<PackedEncoder> pack() {
    if (!find_encoder()) return std::nullopt;
    include_leading_nodes();
    if (!has_whole_entry()) return std::nullopt;
    find_key_mask();
    judge_exits();
    if (encoder_.first_token_only) find_first_only_tensors();
    rewrite();
    return std::move(encoder_);
  }

 private:
  Stage stage_of(TensorId id) {
    const Node* node = editor_.producer(id);
    return node ? stages_[node - editor_.nodes.data()] : Stage::Before;
  }

  bool is_row_operand(size_t node, size_t index) const {
    return std::ranges::count(operands_[node], index, &RowOperand::index) > 0;
  }

  /// Takes the node in if it works row by row, and if what it reads whole comes from before the encoder.
  bool admit(size_t index) {
    const Node& node = editor_.nodes[index];
    std::optional<std::vector<RowOperand>> operands = rows_.row_operands(node);
    if (!operands) return false;
    operands_[index] = std::move(*operands);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Stage source = stage_of(node.inputs[i]);
      if (source == Stage::After || (source == Stage::Encoder && !is_row_operand(index, i))) return false;
    }
    for (const RowOperand& operand : operands_[index]) {
      if (operand.shared_by_batch && stage_of(node.inputs[operand.index]) == Stage::Encoder) return false;
    }
    stages_[index] = Stage::Encoder;
    return true;
  }

  /// False if some attention needs a node that mixes tokens in another way, such as a convolution.
  bool find_encoder() {
    for (size_t index = 0; index < editor_.nodes.size(); ++index) {
      const Node& node = editor_.nodes[index];
      if (node.kind == NodeKind::Attention) {
        if (!admit(index)) return false;
      } else if (std::ranges::any_of(node.inputs,
                                     [&](TensorId id) { return stage_of(id) != Stage::Before; })) {
        if (!admit(index)) stages_[index] = Stage::After;
      }
    }
    return true;
  }

  /// The first layer's projections, and the sums and norm of the embeddings.
  void include_leading_nodes() {
    for (size_t index = editor_.nodes.size(); index-- > 0;) {
      const Node& node = editor_.nodes[index];
      if (stages_[index] != Stage::Before || node.outputs.size() != 1 || editor_.is_output(node.outputs[0]))
        continue;
      const TensorId output = node.outputs[0];
      const auto reads_it_as_rows = [&](int user) {
        const std::vector<TensorId>& inputs = editor_.nodes[user].inputs;
        const auto as_rows = std::ranges::count_if(operands_[user], [&](const RowOperand& operand) {
          return inputs[operand.index] == output && !operand.shared_by_batch;
        });
        return stages_[user] == Stage::Encoder && as_rows == std::ranges::count(inputs, output);
      };
      // A pooling mask stays outside, where its values can be seen; and a mere reshape gains nothing.
      const bool is_wide = editor_.shape(output).rank() > 0 && editor_.shape(output)[-1] > 1;
      const bool unfolds_batch = node.is_alias() && rows_.leading_axes(node.inputs[0]) != 2 &&
                                 !is_linear(editor_.producer(node.inputs[0]));
      if (is_wide && !unfolds_batch && std::ranges::all_of(editor_.consumers(output), reads_it_as_rows))
        admit(index);
    }
  }

  static bool is_linear(const Node* node) { return node && node->kind == NodeKind::Linear; }

  static bool is_whole(const RowOperand& operand) {
    return operand.padded_axes == 2 && !operand.shared_by_batch;
  }

  /// The run reads the batch size and the length from such an entry.
  bool has_whole_entry() {
    for (size_t index = 0; index < editor_.nodes.size(); ++index) {
      if (stages_[index] != Stage::Encoder) continue;
      for (const RowOperand& operand : operands_[index]) {
        if (is_whole(operand) && stage_of(editor_.nodes[index].inputs[operand.index]) == Stage::Before)
          return true;
      }
    }
    return false;
  }

  /// A bias that every attention adds, alike for all heads. One that is also alike for all queries is best.
  void find_key_mask() {
    std::map<TensorId, int> uses;
    int attentions = 0;
    for (const Node& node : editor_.nodes) {
      if (node.kind != NodeKind::Attention) continue;
      ++attentions;
      std::set<TensorId> biases;
      for (size_t i = 0; i < node.bias_factors.size(); ++i) {
        if (node.bias_factors[i] >= kLeastMaskFactor) biases.insert(node.inputs[Node::kFirstBias + i]);
      }
      for (const TensorId bias : biases) ++uses[bias];
    }
    for (const auto& [bias, count] : uses) {
      const Shape& shape = editor_.shape(bias);
      if (count < attentions || shape.rank() != 4 || shape[1] != 1 || editor_[bias].is_constant()) continue;
      if (encoder_.key_mask == kNoTensor || shape[2] == 1) encoder_.key_mask = bias;
    }
  }

  /// The mask, if the encoder's last act on `exit` is to multiply it by a weight for each token.
  TensorId pooling_mask_of(TensorId exit) {
    const Node* product = editor_.producer(exit, OpCode::Mul);
    for (size_t side = 0; product && side < 2; ++side) {
      const TensorId mask = product->inputs[side];
      if (stage_of(mask) == Stage::Before && editor_.is_float(mask) && rows_.leading_axes(mask) == 2 &&
          editor_.shape(mask).count(1, editor_.shape(mask).rank()) == tokens_) {
        return mask;
      }
    }
    return kNoTensor;
  }

  void judge_exits() {
    encoder_.padding_use = encoder_.key_mask == kNoTensor ? PaddingUse::Always : PaddingUse::Never;
    encoder_.first_token_only = true;
    for (size_t index = 0; index < editor_.nodes.size(); ++index) {
      if (stages_[index] != Stage::Encoder) continue;
      const TensorId id = editor_.nodes[index].outputs[0];
      bool leaves = editor_.is_output(id);
      bool read_whole = false;
      for (const int user : editor_.consumers(id)) {
        if (stages_[user] != Stage::After) continue;
        leaves = true;
        read_whole |= !rows_.takes_first_token(editor_.nodes[user], id);
      }
      if (!leaves) continue;
      exits_.insert(id);
      if (!read_whole && !editor_.is_output(id)) continue;
      encoder_.first_token_only = false;
      if (const TensorId mask = pooling_mask_of(id); mask != kNoTensor) {
        encoder_.pooling_masks.push_back(mask);
      } else {
        encoder_.padding_use =
            std::max(encoder_.padding_use, read_whole ? PaddingUse::Always : PaddingUse::OnlyInOutputs);
      }
    }
  }

  /// From the exits backwards: a tensor needs only its first rows if that is all that its readers need.
  void find_first_only_tensors() {
    for (size_t index = editor_.nodes.size(); index-- > 0;) {
      if (stages_[index] != Stage::Encoder) continue;
      const TensorId id = editor_.nodes[index].outputs[0];
      first_only_[id] = std::ranges::all_of(editor_.consumers(id), [&](int user) {
        const Node& reader = editor_.nodes[user];
        const bool as_key_or_value =
            reader.kind == NodeKind::Attention && (reader.inputs[1] == id || reader.inputs[2] == id);
        return stages_[user] == Stage::After || (first_only_[reader.outputs[0]] && !as_key_or_value);
      });
    }
    if (std::ranges::all_of(exits_, [&](TensorId id) { return first_only_[id]; })) return;
    encoder_.first_token_only = false;
    first_only_.assign(first_only_.size(), false);
  }

  TensorId add_twin(TensorId id) {
    Tensor twin = editor_[id];
    twin.data = {};
    return editor_.graph().add(std::move(twin));
  }

  /// The packed form of a row operand, which enters here if it comes from before the encoder.
  TensorId packed_operand(TensorId id, const RowOperand& operand) {
    const bool enters = stage_of(id) == Stage::Before;
    const auto [found, is_new] =
        packed_.try_emplace({id, enters ? operand.packed_axes + 2 * operand.padded_axes : 0}, id);
    if (is_new && enters) {
      found->second = add_twin(id);
      const RowTensor entry{id, found->second, operand.padded_axes, operand.packed_axes,
                            operand.shared_by_batch};
      encoder_.entries.insert(is_whole(operand) ? encoder_.entries.begin() : encoder_.entries.end(), entry);
    }
    return found->second;
  }

  TensorId first_rows_of(TensorId packed, int axes, std::vector<Node>& steps) {
    const auto [found, is_new] = first_rows_.try_emplace(packed, kNoTensor);
    if (!is_new) return found->second;
    found->second = add_twin(packed);
    Node& node = steps.emplace_back();
    node.kind = NodeKind::FirstRows;
    node.inputs = {packed};
    node.outputs = {found->second};
    node.options.axis = axes - 1;
    return found->second;
  }

  /// A reshape's target names the batch and the length, which packing changes.
  void free_row_count(Node& reshape) {
    const Shape shape = editor_.shape(reshape.outputs[0]);
    const int axes = rows_.leading_axes(reshape.outputs[0]);
    std::vector<int32_t> target(shape.begin(), shape.end());
    target[0] = 1;
    target[axes - 1] = -1;
    reshape.code = OpCode::Reshape;
    reshape.inputs = {reshape.inputs[0], editor_.integers("packed shape", std::move(target))};
  }

  void rewrite_step(size_t index, std::vector<Node>& steps) {
    Node node = editor_.nodes[index];
    const TensorId output = node.outputs[0];
    node.is_packed = true;
    node.first_query_only = node.kind == NodeKind::Attention && first_only_[output];
    for (const RowOperand& operand : operands_[index]) {
      const TensorId source = node.inputs[operand.index];
      const bool wants_first =
          first_only_[output] && (node.kind != NodeKind::Attention || operand.index == 0);
      const TensorId packed = packed_operand(source, operand);
      node.inputs[operand.index] =
          wants_first && !first_only_[source] ? first_rows_of(packed, operand.packed_axes, steps) : packed;
    }
    if (node.is_alias()) free_row_count(node);
    if (exits_.contains(output)) {
      const int axes = rows_.leading_axes(output);
      node.outputs[0] = packed_[{output, 0}] = add_twin(output);
      encoder_.exits.push_back({output, node.outputs[0], axes, axes});
    }
    steps.push_back(std::move(node));
  }

  void rewrite() {
    std::set<TensorId> carried;
    const auto carry = [&](TensorId id) {
      if (id != kNoTensor && stage_of(id) == Stage::Before && !editor_[id].is_constant()) carried.insert(id);
    };
    std::vector<Node> steps;
    for (const Stage stage : {Stage::Before, Stage::Encoder, Stage::After}) {
      if (stage == Stage::Encoder) encoder_.first_step = steps.size();
      if (stage == Stage::After) encoder_.end_step = steps.size();
      for (size_t index = 0; index < editor_.nodes.size(); ++index) {
        if (stages_[index] != stage) continue;
        const Node& node = editor_.nodes[index];
        for (size_t i = 0; i < node.inputs.size(); ++i) {
          if (stage == Stage::After || (stage == Stage::Encoder && !is_row_operand(index, i)))
            carry(node.inputs[i]);
        }
        stage == Stage::Encoder ? rewrite_step(index, steps) : steps.push_back(node);
      }
    }
    for (const TensorId output : editor_.graph().outputs) carry(output);
    encoder_.carried.assign(carried.begin(), carried.end());
    editor_.nodes = std::move(steps);
  }

  /// A mask that is scaled down much further might leave padding some weight.
  static constexpr float kLeastMaskFactor = 0.05F;

  FusionEditor& editor_;
  TokenRows rows_;
  int32_t tokens_;
  PackedEncoder encoder_;

  /// For each node.
  std::vector<Stage> stages_{editor_.nodes.size(), Stage::Before};
  std::vector<std::vector<RowOperand>> operands_{editor_.nodes.size()};
  /// For each tensor.
  std::vector<bool> first_only_ = std::vector<bool>(editor_.graph().tensors.size());

  std::set<TensorId> exits_;
  /// By tensor and, for an entry, by its layout.
  std::map<std::pair<TensorId, int>, TensorId> packed_;
  std::map<TensorId, TensorId> first_rows_;
};

}  // namespace

std::optional<PackedEncoder> pack_encoder(FusionEditor& editor) {
  const auto attention = std::ranges::find(editor.nodes, NodeKind::Attention, &Node::kind);
  if (attention == editor.nodes.end()) return std::nullopt;
  const Shape& queries = editor.shape(attention->inputs[0]);
  return queries[0] >= 1 && queries[1] >= 2 ? Packer(editor, queries).pack() : std::nullopt;
}

}  // namespace textlite
