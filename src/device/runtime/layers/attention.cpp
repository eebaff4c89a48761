#include "device/kernels/attention.h"

#include <algorithm>
#include <array>

#include "device/base/error.h"
#include "device/kernels/gemm.h"
#include "device/runtime/frame.h"
#include "device/runtime/layers/make_kernel.h"

namespace textlite {
namespace {

/// One text's share of the queries and keys, and the padded sizes that its biases were made for.
struct AttentionRows {
  int64_t first_query = 0;
  int64_t queries = 0;
  int64_t first_key = 0;
  int64_t keys = 0;
  int32_t batch_index = 0;
  Shape scores;  // [batch, heads, queries, keys]
  /// Null outside a packed encoder.
  const PackedSequence* sequence = nullptr;
};

/// A bias broadcasts against the scores on every axis but the keys'.
kernels::ScoreBias bias_of_head(const TensorView& bias, const AttentionRows& text, int64_t head,
                                float factor) {
  const std::array<int64_t, 4> position{text.batch_index, head, 0, 0};
  const int missing_axes = text.scores.rank() - bias.shape.rank();
  bool fits = missing_axes >= 0 && bias.shape.rank() > 0 && bias.shape[-1] == text.scores[-1];
  int64_t offset = 0;
  for (int axis = 0; fits && axis < bias.shape.rank(); ++axis) {
    const int32_t size = bias.shape[axis];
    fits = size == 1 || size == text.scores[axis + missing_axes];
    offset = offset * size + (size == 1 ? 0 : position[axis + missing_axes]);
  }
  if (!fits) {
    fail(ErrorCode::BadInput,
         "a mask or bias of shape {} does not fit the scores {}; check the inputs' shapes",
         bias.shape.to_string(), text.scores.to_string());
  }
  const bool row_for_each_query = bias.shape.rank() > 1 && bias.shape[-2] > 1;
  return {bias.as<float>().data() + offset, row_for_each_query ? bias.shape[-1] : 0, factor};
}

kernels::MatrixView head_of(const TensorView& tensor, int64_t first_row, int64_t rows, int64_t head) {
  const int64_t size = tensor.shape[3];
  const int64_t stride = tensor.shape[2] * size;
  return {tensor.as<float>().data() + first_row * stride + head * size, rows, size, stride, 1};
}

/// A RelativeTerm's operands, for a text that was padded to T tokens.
struct RelativeOperands {
  RelativeTerm term;
  /// [1, heads, 2 T, size]: a vector for each query's place less a key's, from -T on.
  const TensorView* distances = nullptr;
  /// [T, T]: for each query and key, the place of their product among a head's T x 2 T.
  const TensorView* picks = nullptr;

  /// Throws unless the shapes are those, and the first `keys` tokens pick just what `bias_for` computes.
  void check(int32_t padded_length, int64_t keys, int32_t heads, int32_t size) const {
    const int64_t width = int64_t{2} * padded_length;
    const Shape& shape = distances->shape;
    bool fits = picks->shape == Shape{padded_length, padded_length} && keys <= padded_length &&
                shape.rank() == 4 && shape == Shape{1, heads, shape[2], size} && shape[2] == width;
    for (int64_t query = 0; fits && query < keys; ++query) {
      const int32_t* const row = picks->as<int32_t>().data() + query * padded_length;
      for (int64_t key = 0; key < keys; ++key) {
        fits &= row[key] == (term.of_keys ? key : query) * width + query - key + padded_length;
      }
    }
    if (!fits) {
      fail(ErrorCode::Unsupported,
           "its scores for relative positions are laid out in an unknown way; set TEXTLITE_FUSE=0 to run it");
    }
  }

  /// In floats.
  static int64_t scratch_for(int64_t keys, int64_t size) {
    return kernels::relative_scores_scratch(2 * keys, size) +
           kernels::round_up(keys * keys, kernels::kCacheLine);
  }

  /// The bias lies in `scratch`.
  kernels::ScoreBias bias_for(const kernels::AttentionHead& head, int64_t head_index, float* scratch) const {
    const int64_t queries = head.queries.rows;
    const int64_t keys = head.keys.rows;
    const int64_t size = head.keys.columns;
    const int64_t width = distances->shape[2];
    const float* const no_distance = distances->as<float>().data() + (head_index * width + width / 2) * size;
    // Along a query's row the distance falls, and along a key's it rises.
    const kernels::MatrixView range{
        term.of_keys ? no_distance - (keys - 1) * size : no_distance + (queries - 1) * size,
        queries + keys - 1, size, term.of_keys ? size : -size};
    float* const out = scratch + kernels::relative_scores_scratch(2 * keys, size);
    kernels::score_distances({term.of_keys ? head.keys : head.queries, range, term.of_keys, out}, scratch);
    return {out, keys, term.factor};
  }
};

void check_attention_shapes(const Frame& frame) {
  const Shape& queries = frame.input(0).shape;
  const Shape& keys = frame.input(1).shape;
  const Shape& values = frame.input(2).shape;
  bool fit = queries.rank() == 4 && keys.rank() == 4 && values.rank() == 4 && keys.count() > 0 &&
             keys == Shape{queries[0], values[1], keys[2], queries[3]} &&
             values == Shape{queries[0], keys[1], keys[2], values[3]} &&
             int64_t{keys[2]} * frame.node().group == queries[2];
  if (fit && frame.node().is_packed) {
    const std::span<const PackedSequence> sequences = frame.sequences();
    const int64_t rows = sequences.back().first_row + sequences.back().length;
    fit = queries[0] == 1 && keys[1] == rows &&
          queries[1] == (frame.node().first_query_only ? sequences.size() : rows);
  }
  if (!fit) {
    fail(ErrorCode::BadInput, "the queries {}, keys {} and values {} do not fit; check the inputs' shapes",
         queries.to_string(), keys.to_string(), values.to_string());
  }
}

AttentionRows rows_of_text(const Frame& frame, int32_t text) {
  const Shape& queries = frame.input(0).shape;
  if (!frame.node().is_packed) {
    const int32_t keys = frame.input(1).shape[1];
    const Shape scores{queries[0], queries[2], queries[1], keys};
    return {int64_t{text} * queries[1], queries[1], int64_t{text} * keys, keys, text, scores};
  }
  const PackedSequence& own = frame.sequences()[text];
  const Shape scores{own.batch, queries[2], own.padded_length, own.padded_length};
  if (frame.node().first_query_only)
    return {text, 1, own.first_row, own.length, own.batch_index, scores, &own};
  return {own.first_row, own.length, own.first_row, own.length, own.batch_index, scores, &own};
}

/// The operand after the values by `index`, as it was computed for one text.
const TensorView& score_operand(const Frame& frame, const AttentionRows& rows, size_t index) {
  const auto operand = static_cast<int>(Node::kFirstBias + index);
  return rows.sequence ? frame.input_of(*rows.sequence, operand) : frame.input(operand);
}

RelativeOperands relative_operands(const Frame& frame, const AttentionRows& rows, size_t term) {
  const size_t first = frame.node().bias_factors.size() + 2 * term;
  return {frame.node().relative_terms[term], &score_operand(frame, rows, first),
          &score_operand(frame, rows, first + 1)};
}

/// Takes `head`, and those after it that share its keys, up to `end`. Returns how many that was.
int64_t attend_with_heads(Frame& frame, const AttentionRows& rows, int64_t head, int64_t end,
                          float* scratch) {
  const Node& node = frame.node();
  std::array<kernels::ScoreBias, Node::kMaxBiases> biases;
  size_t bias_count = 0;
  bool heads_are_alike = node.relative_terms.empty();
  for (size_t i = 0; i < node.bias_factors.size(); ++i) {
    const TensorView& operand = score_operand(frame, rows, i);
    const kernels::ScoreBias bias = bias_of_head(operand, rows, head, node.bias_factors[i]);
    heads_are_alike &= operand.shape.rank() < 3 || operand.shape[-3] == 1;
    // With the padding gone, a key mask is usually all zeros.
    const bool changes_nothing = bias.query_stride == 0 && std::all_of(bias.data, bias.data + rows.keys,
                                                                       [](float x) { return x == 0; });
    if (!changes_nothing) biases[bias_count++] = bias;
  }
  const int64_t size = frame.input(2).shape[3];
  const int64_t out_stride = rows.scores[1] * size;
  const int64_t key_head = head / node.group;
  const int64_t group = heads_are_alike ? std::min(end, (key_head + 1) * node.group) - head : 1;
  kernels::AttentionHead job{.queries = head_of(frame.input(0), rows.first_query, rows.queries, head),
                             .keys = head_of(frame.input(1), rows.first_key, rows.keys, key_head),
                             .values = head_of(frame.input(2), rows.first_key, rows.keys, key_head),
                             .scale = node.scale,
                             .out = frame.out<float>() + rows.first_query * out_stride + head * size,
                             .out_stride = out_stride,
                             .is_last = key_head + 1 == frame.input(1).shape[2],
                             .masks = node.masks,
                             .group = group,
                             .may_round = node.is_rounded_after};
  for (size_t term = 0; term < node.relative_terms.size(); ++term) {
    biases[bias_count++] = relative_operands(frame, rows, term).bias_for(job, head, scratch);
    scratch += RelativeOperands::scratch_for(rows.keys, job.keys.columns);
  }
  job.biases = std::span(biases).first(bias_count);
  kernels::attend(job, scratch);
  return group;
}

}  // namespace

void run_attention(Frame& frame) {
  check_attention_shapes(frame);
  const Node& node = frame.node();
  const Shape& queries = frame.input(0).shape;
  const int32_t value_size = frame.input(2).shape[3];
  frame.resize_output(0, {queries[0], queries[1], queries[2], value_size});
  if (frame.output_shape(0).count() == 0) return;

  const int32_t texts = node.is_packed ? static_cast<int32_t>(frame.sequences().size()) : queries[0];
  int64_t longest = 0;
  int64_t most_queries = 0;
  for (int32_t text = 0; text < texts; ++text) {
    const AttentionRows rows = rows_of_text(frame, text);
    longest = std::max(longest, rows.keys);
    most_queries = std::max(most_queries, rows.queries * node.group);
    if (rows.scores[2] != rows.scores[3] && !(node.relative_terms.empty() && node.masks.empty()))
      fail(ErrorCode::BadInput, "it needs as many queries as keys");
    for (size_t term = 0; term < node.relative_terms.size(); ++term) {
      relative_operands(frame, rows, term).check(rows.scores[3], rows.keys, rows.scores[1], queries[3]);
    }
  }
  ThreadPool& threads = frame.threads();
  const int64_t scratch_size =
      kernels::attention_scratch(most_queries, longest, queries[3], value_size) +
      std::ssize(node.relative_terms) * RelativeOperands::scratch_for(longest, queries[3]);
  auto* const scratch = frame.scratch<float>(threads.threads() * scratch_size);

  // Heads go to threads as the columns of the layers before and after do, and so stay in their caches.
  const int64_t heads = queries[2];
  const bool worth_sharing = queries.count() * longest >= kernels::kWorkWorthSharing / 4;
  const int64_t parts = worth_sharing ? std::min<int64_t>(threads.threads(), heads) : 1;
  threads.for_each(parts, [&](int64_t part, int thread) {
    const kernels::MatrixUnitScope matrix_unit(kernels::active_kernels(), node.is_rounded_after);
    const int64_t end = kernels::part_start(heads, parts, part + 1);
    for (int32_t text = 0; text < texts; ++text) {
      const AttentionRows rows = rows_of_text(frame, text);
      for (int64_t head = kernels::part_start(heads, parts, part); head < end;) {
        head += attend_with_heads(frame, rows, head, end, scratch + thread * scratch_size);
      }
    }
  });
}

}  // namespace textlite
