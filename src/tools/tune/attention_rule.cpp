// Fused attention. The backward pass computes each head's probabilities again, so none are kept.
#include <array>

#include "device/base/error.h"
#include "device/kernels/attention.h"
#include "tools/tune/rules.h"

namespace textlite::tune {
namespace {

using kernels::MatrixView;

/// One head of one text, or of one copy of it where the graph has a fixed batch.
class HeadOperands {
 public:
  HeadOperands(const Tape& tape, const Node& node, int text, int64_t index)
      : tape_(tape),
        node_(node),
        text_(text),
        heads_(shape(0)[2]),
        copy_(index / heads_),
        head_(index % heads_) {}

  /// Where this head starts in a text's queries, keys or values: operands 0, 1 and 2.
  int64_t start(int operand) const {
    return (copy_ * shape(operand)[1] * heads_ + head_) * shape(operand)[3];
  }
  int64_t stride(int operand) const { return heads_ * shape(operand)[3]; }
  MatrixView matrix(int operand) const {
    return {tape_.floats(node_.inputs[operand], text_) + start(operand), shape(operand)[1], shape(operand)[3],
            stride(operand), 1};
  }
  int64_t output_start() const { return (copy_ * shape(0)[1] * heads_ + head_) * shape(2)[3]; }

  /// A bias is broadcast to [copies, heads, queries, keys].
  int64_t bias_start(size_t index) const {
    return (copy_ % bias_size(index, -4) * bias_size(index, -3) + head_ % bias_size(index, -3)) *
           bias_size(index, -2) * bias_size(index, -1);
  }
  kernels::ScoreBias bias(size_t index) const {
    const int64_t queries = bias_size(index, -2);
    if (bias_size(index, -1) != shape(1)[1] || (queries != 1 && queries != shape(0)[1]))
      fail(ErrorCode::Damaged, "a bias does not fit its attention's scores");
    return {tape_.floats(node_.inputs[Node::kFirstBias + index], text_) + bias_start(index),
            queries == 1 ? 0 : shape(1)[1], node_.bias_factors[index]};
  }

 private:
  const Shape& shape(size_t operand) const { return tape_.shape(node_.inputs[operand], text_); }
  int64_t bias_size(size_t index, int axis) const {
    const Shape& own = shape(Node::kFirstBias + index);
    return own.rank() < -axis ? 1 : own[axis];
  }

  const Tape& tape_;
  const Node& node_;
  int text_;
  int64_t heads_;
  int64_t copy_;
  int64_t head_;
};

int64_t heads_of_text(const Tape& tape, const Node& node, int text) {
  const Shape& queries = tape.shape(node.inputs[0], text);
  return int64_t{queries[0]} * queries[2];
}

void head_backward(Tape& tape, const TapeStep& step, int text, const HeadOperands& head, int thread) {
  const Node& node = step.node;
  const kernels::ElementwiseKernels& math = kernels::elementwise();
  const MatrixView queries = head.matrix(0);
  const MatrixView keys = head.matrix(1);
  const MatrixView values = head.matrix(2);
  const int64_t width = keys.rows;
  const int64_t area = queries.rows * width;
  float* const work = tape.scratch(thread, kernels::kGemmScratch + 3 * area);
  float* const shares = work + kernels::kGemmScratch;
  float* const slopes = shares + area;
  float* const turned = slopes + area;

  const kernels::FloatGemmKernels& tiles = kernels::active_kernels().float_gemm;
  const auto write_scores = [&](const MatrixView& left, const MatrixView& right, float* out) {
    kernels::gemm_on_one_thread(tiles, left, right.transposed(), out, width, kernels::Accumulate::No, work);
  };
  const auto add_gradient = [&](int operand, const MatrixView& left, const MatrixView& right) {
    if (!tape.needs_gradient(node.inputs[operand])) return;
    kernels::gemm_on_one_thread(tiles, left, right,
                                tape.gradient(node.inputs[operand], text) + head.start(operand),
                                head.stride(operand), kernels::Accumulate::Yes, work);
  };
  const auto by_key = [&](const float* scores) {
    tiles.transpose(scores, static_cast<ptrdiff_t>(width * sizeof(float)), static_cast<int>(queries.rows),
                    static_cast<int>(width), turned, queries.rows * sizeof(float));
    return MatrixView::row_major(turned, width, queries.rows);
  };

  write_scores(queries, keys, shares);
  combine_with(kernels::Binary::Mul, shares, node.scale, shares, area);
  for (size_t index = 0; index < node.bias_factors.size(); ++index) {
    const kernels::ScoreBias bias = head.bias(index);
    if (bias.query_stride == 0 && math.dot(bias.data, bias.data, width) == 0)
      continue;  // a mask with no padding
    for (int64_t row = 0; row < queries.rows; ++row)
      math.add_scaled(bias.data + row * bias.query_stride, bias.factor, shares + row * width, width);
  }
  const MatrixView gradient{tape.gradient(step.output(), text) + head.output_start(), queries.rows,
                            values.columns, head.stride(2), 1};
  write_scores(gradient, values, slopes);
  for (int64_t start = 0; start < area; start += width)
    math.softmax(shares + start, 1, shares + start, width);
  for (int64_t start = 0; start < area; start += width)
    softmax_backward(shares + start, slopes + start, width);

  for (size_t index = 0; index < node.bias_factors.size(); ++index) {
    const TensorId id = node.inputs[Node::kFirstBias + index];
    if (!tape.needs_gradient(id)) continue;
    const kernels::ScoreBias bias = head.bias(index);
    float* const own = tape.gradient(id, text) + head.bias_start(index);
    for (int64_t row = 0; row < queries.rows; ++row)
      math.add_scaled(slopes + row * width, bias.factor, own + row * bias.query_stride, width);
  }
  combine_with(kernels::Binary::Mul, slopes, node.scale, slopes, area);
  add_gradient(0, MatrixView::row_major(slopes, queries.rows, width), keys);
  add_gradient(1, by_key(slopes), queries);
  add_gradient(2, by_key(shares), gradient);
}

}  // namespace

void softmax_backward(const float* out, float* gradient, size_t count) {
  combine_with(kernels::Binary::Sub, gradient, kernels::elementwise().dot(gradient, out, count), gradient,
               count);
  combine_rows(kernels::Binary::Mul, gradient, out, gradient, count);
}

void attention_forward(Tape& tape, TapeStep& step) {
  const Node& node = step.node;
  for (int text = 0; text < tape.texts(); ++text) {
    const Shape& queries = tape.shape(node.inputs[0], text);
    if (tape.shape(node.inputs[1], text) != queries || tape.shape(node.inputs[2], text) != queries)
      fail(ErrorCode::Unsupported, "only self-attention can be tuned; give --frozen, or another encoder");
  }
  float* const out = tape.allocate_output(step, node.inputs[0], tape.shape(node.inputs[2], 0)[3]);
  tape.threads().for_each(tape.texts(), [&](int64_t index, int thread) {
    const auto text = static_cast<int>(index);
    for (int64_t each = 0; each < heads_of_text(tape, node, text); ++each) {
      const HeadOperands head(tape, node, text, each);
      std::array<kernels::ScoreBias, Node::kMaxBiases> biases;
      for (size_t i = 0; i < node.bias_factors.size(); ++i) biases[i] = head.bias(i);
      const kernels::AttentionHead job{
          .queries = head.matrix(0),
          .keys = head.matrix(1),
          .values = head.matrix(2),
          .scale = node.scale,
          .biases = std::span(biases).first(node.bias_factors.size()),
          .out = out + (tape.floats(step.output(), text) - tape.floats(step.output())) + head.output_start(),
          .out_stride = head.stride(2)};
      kernels::attend(job,
                      tape.scratch(thread, kernels::attention_scratch(job.queries.rows, job.keys.rows,
                                                                      job.keys.columns, job.values.columns)));
    }
  });
}

void attention_backward(Tape& tape, TapeStep& step) {
  bool texts_share_a_gradient = false;
  for (const TensorId id : step.node.inputs) {
    if (!tape.needs_gradient(id)) continue;
    tape.gradient(id);  // made here, before the threads ask for it
    texts_share_a_gradient |= tape.is_shared(id);
  }
  ThreadPool one_thread;
  (texts_share_a_gradient ? one_thread : tape.threads())
      .for_each(tape.texts(), [&](int64_t index, int thread) {
        const auto text = static_cast<int>(index);
        for (int64_t each = 0; each < heads_of_text(tape, step.node, text); ++each)
          head_backward(tape, step, text, HeadOperands(tape, step.node, text, each), thread);
      });
}

}  // namespace textlite::tune
