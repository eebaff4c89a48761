#include "device/kernels/attention.h"

#include <algorithm>
#include <array>

#include "device/base/error.h"
#include "device/kernels/gemm.h"
#include "device/runtime/kernel.h"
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

class FusedAttention final : public Kernel {
 public:
  FusedAttention(const Node& node, bool packed)
      : scale_(node.scale),
        bias_factors_(node.bias_factors),
        relative_terms_(node.relative_terms),
        packed_(packed),
        first_query_only_(node.first_query_only) {}

  void run(Call& call) const override {
    const Shape& queries = call.input(0).shape;
    const Shape& keys = call.input(1).shape;
    const Shape& values = call.input(2).shape;
    const std::span<const PackedSequence> sequences =
        packed_ ? call.sequences() : std::span<const PackedSequence>();
    check_shapes(queries, keys, values, sequences);
    call.resize_output(0, {queries[0], queries[1], queries[2], values[3]});
    if (call.output_shape(0).count() == 0) return;

    int64_t longest = packed_ ? 0 : keys[1];
    for (const PackedSequence& sequence : sequences) longest = std::max<int64_t>(longest, sequence.length);
    ThreadPool& threads = call.threads();
    const int64_t scratch_size =
        kernels::attention_scratch(longest, keys[3], values[3]) +
        std::ssize(relative_terms_) * RelativeOperands::scratch_for(longest, keys[3]);
    auto* const scratch = scratch_for<float>(call, threads.threads() * scratch_size);

    // Heads go to threads as the columns of the layers before and after do, and so stay in their caches.
    const int64_t heads = queries[2];
    const int64_t texts = packed_ ? std::ssize(sequences) : queries[0];
    for (int64_t text = 0; text < texts && !relative_terms_.empty(); ++text) {
      check_relative_terms(call, packed_ ? &sequences[text] : nullptr, text);
    }
    const bool worth_sharing = queries.count() * longest >= kernels::kWorkWorthSharing / 4;
    const int64_t parts = worth_sharing ? std::min<int64_t>(threads.threads(), heads) : 1;
    threads.for_each(parts, [&](int64_t part, int thread) {
      for (int64_t text = 0; text < texts; ++text) {
        const int64_t end = kernels::part_start(heads, parts, part + 1);
        for (int64_t head = kernels::part_start(heads, parts, part); head < end; ++head) {
          attend(call, packed_ ? &sequences[text] : nullptr, text, head, scratch + thread * scratch_size);
        }
      }
    });
  }

 private:
  void check_shapes(const Shape& queries, const Shape& keys, const Shape& values,
                    std::span<const PackedSequence> sequences) const {
    bool fit = queries.rank() == 4 && keys.rank() == 4 && values.rank() == 4 && keys.count() > 0 &&
               keys == Shape{queries[0], values[1], queries[2], queries[3]} &&
               values == Shape{queries[0], keys[1], queries[2], values[3]};
    if (fit && packed_) {
      const int64_t rows = sequences.back().first_row + sequences.back().length;
      fit = queries[0] == 1 && keys[1] == rows && queries[1] == (first_query_only_ ? sequences.size() : rows);
    }
    if (!fit) {
      fail(ErrorCode::BadInput, "the queries {}, keys {} and values {} do not fit; check the inputs' shapes",
           queries.to_string(), keys.to_string(), values.to_string());
    }
  }

  AttentionRows rows_of(const Call& call, const PackedSequence* sequence, int64_t text) const {
    const Shape& queries = call.input(0).shape;
    if (sequence == nullptr) {
      const int32_t keys = call.input(1).shape[1];
      return {text * queries[1],
              queries[1],
              text * keys,
              keys,
              static_cast<int32_t>(text),
              {queries[0], queries[2], queries[1], keys}};
    }
    return {first_query_only_ ? text : sequence->first_row,
            first_query_only_ ? 1 : sequence->length,
            sequence->first_row,
            sequence->length,
            sequence->batch_index,
            {sequence->batch, queries[2], sequence->padded_length, sequence->padded_length}};
  }

  /// The operand after the values by `index`, as it was computed for one text.
  static const TensorView& score_operand(Call& call, const PackedSequence* sequence, size_t index) {
    const auto operand = static_cast<int>(Node::kFirstBias + index);
    return sequence ? call.input_of(*sequence, operand) : call.input(operand);
  }

  RelativeOperands relative_operands(Call& call, const PackedSequence* sequence, size_t term) const {
    const size_t first = bias_factors_.size() + 2 * term;
    return {relative_terms_[term], &score_operand(call, sequence, first),
            &score_operand(call, sequence, first + 1)};
  }

  void check_relative_terms(Call& call, const PackedSequence* sequence, int64_t text) const {
    const AttentionRows rows = rows_of(call, sequence, text);
    if (rows.scores[2] != rows.scores[3]) fail(ErrorCode::BadInput, "it needs as many queries as keys");
    for (size_t term = 0; term < relative_terms_.size(); ++term) {
      relative_operands(call, sequence, term)
          .check(rows.scores[3], rows.keys, rows.scores[1], call.input(0).shape[3]);
    }
  }

  void attend(Call& call, const PackedSequence* sequence, int64_t text, int64_t head, float* scratch) const {
    const AttentionRows rows = rows_of(call, sequence, text);
    std::array<kernels::ScoreBias, Node::kMaxBiases> biases;
    size_t bias_count = 0;
    for (size_t i = 0; i < bias_factors_.size(); ++i) {
      const kernels::ScoreBias bias =
          bias_of_head(score_operand(call, sequence, i), rows, head, bias_factors_[i]);
      // With the padding gone, a key mask is usually all zeros.
      const bool changes_nothing = bias.query_stride == 0 && std::all_of(bias.data, bias.data + rows.keys,
                                                                         [](float x) { return x == 0; });
      if (!changes_nothing) biases[bias_count++] = bias;
    }
    const int64_t size = call.input(2).shape[3];
    const int64_t out_stride = rows.scores[1] * size;
    kernels::AttentionHead job{.queries = head_of(call.input(0), rows.first_query, rows.queries, head),
                               .keys = head_of(call.input(1), rows.first_key, rows.keys, head),
                               .values = head_of(call.input(2), rows.first_key, rows.keys, head),
                               .scale = scale_,
                               .out = call.out<float>() + rows.first_query * out_stride + head * size,
                               .out_stride = out_stride,
                               .is_last = head + 1 == rows.scores[1]};
    for (size_t term = 0; term < relative_terms_.size(); ++term) {
      biases[bias_count++] = relative_operands(call, sequence, term).bias_for(job, head, scratch);
      scratch += RelativeOperands::scratch_for(rows.keys, job.keys.columns);
    }
    job.biases = std::span(biases).first(bias_count);
    kernels::attend(job, scratch);
  }

  float scale_;
  std::vector<float> bias_factors_;
  std::vector<RelativeTerm> relative_terms_;
  bool packed_;
  bool first_query_only_;
};

}  // namespace

KernelPtr make_attention(const Node& node, bool packed) {
  return std::make_unique<FusedAttention>(node, packed);
}

}  // namespace textlite
