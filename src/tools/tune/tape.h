#pragma once

#include <optional>
#include <span>
#include <vector>

#include "device/runtime/frame.h"
#include "device/tasks/prediction.h"
#include "tools/tune/multiplier.h"
#include "tools/tune/parameters.h"

namespace textlite::tune {

/// A value for each of the graph's inputs, for one text.
using TextInputs = std::vector<TensorValue>;

struct TapeStep;
class Tape;
using Pass = void(Tape& tape, TapeStep& step);

struct GradientRule {
  /// Adds to the gradient of each input that needs one. It may overwrite that of the output.
  Pass* backward = nullptr;
  /// Without one, the runtime's own kernel runs on each text.
  Pass* forward = nullptr;
};

struct TapeStep {
  Node node;
  GradientRule rule;
  Kernel kernel;
  /// What the forward pass keeps for the backward one, beside its output.
  Scratch saved;

  TensorId output() const { return node.outputs[0]; }
};

/// Reverse-mode differentiation of a float Graph, on a batch of texts. Each text has tensors of its own
/// length, and those lie end to end, so a layer sees the batch's real tokens as one matrix. No result depends
/// on the number of threads.
class Tape {
 public:
  /// Throws ErrorCode::Unsupported for an operator that lies between a weight and an output, and has no rule.
  Tape(Graph graph, ThreadPool& threads, Precision precision);
  Tape(const Tape&) = delete;

  /// Hides a share of what each layer adds to the residual stream.
  void set_dropout(float share);
  /// With no `dropout_seed`, nothing is hidden.
  void forward(std::span<const TextInputs* const> texts, std::optional<uint64_t> dropout_seed = {});
  /// Adds to the parameters' gradients. First fill in `gradient` for the outputs that the loss reads.
  void backward();

  const Graph& graph() const { return graph_; }
  std::span<Parameter> parameters() { return parameters_; }
  /// What the values of the last `forward` take.
  uint64_t activation_bytes() const;

  int texts() const { return texts_; }
  const Shape& shape(TensorId id, int text) const { return values_[id].shapes[is_shared(id) ? 0 : text]; }
  /// Text 0 starts the whole batch's values, or gradients. All texts share those of a constant.
  const float* floats(TensorId id, int text = 0) const {
    return static_cast<const float*>(view(id, text).data);
  }
  /// Zeros at first.
  float* gradient(TensorId id, int text = 0);

  // The rest is for the rules.

  TensorView view(TensorId id, int text) const;
  bool is_shared(TensorId id) const { return values_[id].starts.empty(); }
  /// The floats of all texts.
  int64_t count(TensorId id) const { return static_cast<int64_t>(values_[id].starts.back() / sizeof(float)); }
  bool needs_gradient(TensorId id) const { return id != kNoTensor && values_[id].needs_gradient; }
  /// For a rule that can write a whole gradient, which then needs no zeros.
  std::pair<float*, kernels::Accumulate> gradient_to_write(TensorId id);
  /// Null for any other tensor.
  Parameter* parameter(TensorId id) { return values_[id].parameter; }

  /// Gives the step's output the shapes of `model`, with another last dimension.
  float* allocate_output(const TapeStep& step, TensorId model, int32_t width);
  /// Runs the step's kernel. The result lasts until the next call.
  const TensorView& run_kernel(const TapeStep& step, FunctionRef<TensorView(TensorId)> input);
  /// Factors for one row of the step's output: the same in both passes. Null if nothing is hidden.
  const float* dropout_factors(const TapeStep& step, int64_t row) const;

  ThreadPool& threads() { return threads_; }
  Multiplier& multiplier() { return multiplier_; }
  float* scratch(int thread, size_t count) { return scratch_[thread].reserve(count); }

 private:
  struct Value {
    std::vector<Shape> shapes;
    /// In bytes, for each text and then the end. Empty for a constant.
    std::vector<size_t> starts;
    const uint8_t* data = nullptr;
    Scratch storage;
    /// The tensor that this one is a reshaping of, or else itself. They share their values and gradient.
    TensorId owner = kNoTensor;
    bool needs_gradient = false;
    Parameter* parameter = nullptr;
    std::optional<Scratch> gradient;
  };

  void find_parameters(const std::vector<Node>& nodes);
  void add_step(Node node);
  void append(TensorId id, int text, const TensorView& view);
  void release_gradient(TensorId id);

  Graph graph_;
  ThreadPool& threads_;
  Multiplier multiplier_;
  std::vector<Parameter> parameters_;
  std::vector<Value> values_;
  std::vector<TapeStep> steps_;
  int texts_ = 0;

  ThreadPool one_thread_;
  std::vector<int32_t> slots_;
  std::optional<Frame> frame_;
  std::vector<Scratch> scratch_;
  std::vector<Scratch> spare_gradients_;

  /// Each row of activations takes its factors from a random place in here.
  std::vector<float> dropout_factors_;
  std::optional<uint64_t> dropout_seed_;
};

/// SplitMix64's output for the `index`th step from `seed`.
uint64_t mixed(uint64_t seed, uint64_t index);

}  // namespace textlite::tune
