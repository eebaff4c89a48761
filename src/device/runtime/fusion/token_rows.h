#pragma once

#include <optional>
#include <vector>

#include "device/graph/operands.h"
#include "device/runtime/fusion/fusion_editor.h"

namespace textlite {

/// The ranges of a slice with constant bounds.
std::optional<SliceRanges> constant_slice(const FusionEditor& editor, const Node& node);

/// An operand that has a row for each token.
struct RowOperand {
  size_t index = 0;
  /// As in RowTensor.
  int padded_axes = 2;
  int packed_axes = 2;
  bool shared_by_batch = false;
};

/// Recognises tensors with a row for each token, and nodes that treat every row alone and alike. Such a node
/// gives the same rows when the padding is taken out, or when other texts' rows are put beside them.
class TokenRows {
 public:
  /// `tokens` is at least 2, so that no shape can be read in two ways.
  TokenRows(const FusionEditor& editor, int32_t batch, int32_t tokens)
      : editor_(editor), batch_(batch), tokens_(tokens) {}

  /// 2 for [batch, tokens, ...], 1 for [batch * tokens, ...], else 0.
  int leading_axes(TensorId id) const;

  /// Null if the node mixes rows. Its other operands are constants, or attention's biases.
  std::optional<std::vector<RowOperand>> row_operands(const Node& node) const;

  /// Whether all that the node reads of `id` is each text's first row.
  bool takes_first_token(const Node& node, TensorId id) const;

 private:
  bool add_whole(const Node& node, size_t index, std::vector<RowOperand>& operands) const;
  bool add_broadcast(const Node& node, size_t index, std::vector<RowOperand>& operands) const;
  bool works_within_rows(const Node& node) const;
  bool is_within_row(int32_t axis, TensorId id) const;

  const FusionEditor& editor_;
  int32_t batch_;
  int32_t tokens_;
};

}  // namespace textlite
