#include "tools/quantize/quantize.h"

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "tools/quantize/gptq.h"
#include "tools/quantize/integer/balance.h"
#include "tools/quantize/integer/lowering.h"
#include "tools/quantize/integer/outliers.h"
#include "tools/quantize/integer/rewrite.h"
#include "tools/quantize/integer/rules.h"
#include "tools/quantize/weight_only.h"

namespace textlite::quantize {
namespace {

constexpr double kSmallTableShare = 0.02;

Format format_for(const Layer& layer, Mode mode) {
  if (layer.is_minor) return Format::Float32;
  if (mode == Mode::Fp16) return Format::Float16;
  // Every token passes through a table of positions, which is small and has large outliers.
  const bool is_small_table = layer.has_role(Role::Table) && layer.share < kSmallTableShare;
  return mode == Mode::Int4 && !is_small_table ? Format::Int4 : Format::Int8;
}

ModelFile quantize_weights(const ModelFile& model, const Options& options, ThreadPool& threads,
                           Reporter& reporter) {
  const std::vector<Layer> layers = find_layers(model);
  if (layers.empty()) reporter.warn("the model has no weights to quantize, so it stays as it is");
  std::vector<std::shared_ptr<InputMoments>> moments(layers.size());
  if (options.mode == Mode::Int4)
    moments = measure_moments(model, layers, options.calibration, threads, reporter);
  std::vector<RoundedWeights> rounded;
  for (const Layer& layer : layers) {
    const std::shared_ptr<InputMoments> inputs = std::move(moments[rounded.size()]);
    rounded.push_back(round_layer(layer, format_for(layer, options.mode), inputs.get(), threads));
    reporter.progress("rounding weights", rounded.size(), layers.size());
  }
  return with_rounded_weights(model, layers, rounded);
}

/// Bytes that pick entries of a codebook, as in the n-gram models that `train` writes.
bool has_coded_table(const Graph& graph) {
  std::set<TensorId> codes;
  for (const Operator& op : graph.operators) {
    if (op.custom_name == "KmeansEmbeddingLookup") return true;
    if (op.code != OpCode::Gather && op.code != OpCode::Cast) continue;
    const Tensor& source = graph.tensors[op.inputs[0]];
    if (is_float_constant(source) && codes.contains(op.input(1))) return true;
    if ((source.is_constant() && source.type == DType::UInt8) || codes.contains(op.inputs[0]))
      codes.insert(op.outputs[0]);
  }
  return false;
}

void require_positive_divisors(const Graph& graph, std::span<const TensorId> divisors, const Ranges& ranges) {
  for (const TensorId id : divisors) {
    if (ranges.seen(id).low > 0) continue;
    fail(ErrorCode::Unsupported,
         "DIV by {}, which is not always positive, has no integer form; add --fallback-to-float",
         graph.tensors[id].name);
  }
}

void count_operators(const Graph& graph, std::span<const DType> types, const Widths& widths, Result& result) {
  for (size_t index = 0; index < types.size(); ++index) {
    const Operator& op = graph.operators[index];
    if (!has_float_operand(graph, op) || rule_of(op.code).scaling == Scaling::Same) continue;
    if (types[index] == DType::Float32) ++result.float_operators[operator_name(op)];
    if (types[index] == DType::Int16 && widths.narrow == DType::Int8) ++result.int16_operators;
  }
}

/// Prepares the float graph, decides every type and range, and only then rewrites it.
void quantize_activations(Graph& graph, const Options& options, const Calibration& calibration,
                          SharedWeights& shared, ThreadPool& threads, Reporter& reporter, Result& result) {
  std::vector<TensorId> divisors;
  if (!options.fallback_to_float) divisors = respell_for_integers(graph);
  const Widths widths =
      Widths::of(graph, options.mode == Mode::Int8 ? DType::Int8 : DType::Int16, options.fallback_to_float);
  choose_operator_types(graph, widths);  // refuses an operator before the slow steps

  if (!widths.is_encoder && widths.narrow == DType::Int8)
    balance_channels(graph, calibration, threads, reporter);
  std::set<TensorId> masked;
  if (widths.is_encoder && !calibration.samples.empty()) {
    if (widths.narrow == DType::Int8) shrink_outlier_channels(graph, widths, calibration, threads, reporter);
    if (!widths.allows_float()) condition_norms(graph);
    if (!widths.allows_float()) masked = tame_masks(graph);
  }
  const std::vector<DType> types = choose_operator_types(graph, widths);
  const Ranges ranges(graph, types, masked, calibration, threads, reporter);
  require_positive_divisors(graph, divisors, ranges);
  count_operators(graph, types, widths, result);
  rewrite_with_integers(graph, types, ranges, {options.inputs_type, options.outputs_type}, shared);
}

}  // namespace

void require_float_model(const ModelFile& model) {
  for (const Graph& graph : model.graphs) {
    for (const Operator& op : graph.operators) check_operand_counts(op);
    if (has_coded_table(graph)) {
      fail(ErrorCode::BadInput,
           "the model is already quantized, since its tables hold codes; for a smaller one, give --max-size "
           "or "
           "--quantize to `textlite train`");
    }
    for (const Tensor& tensor : graph.tensors) {
      const bool is_scaled =
          tensor.type != DType::Float32 && bits_of(tensor.type) <= 16 && tensor.quantization.present();
      if (!is_scaled && !(tensor.type == DType::Float16 && tensor.is_constant())) continue;
      fail(ErrorCode::BadInput,
           "the model is already quantized (tensor {} is {}); start from its float32 file", tensor.name,
           name_of(tensor.type));
    }
  }
}

Result quantize_model(const ModelFile& model, const Options& options, ThreadPool& threads,
                      Reporter& reporter) {
  require_float_model(model);
  Result result{model};
  for (Graph& graph : result.model.graphs) respell_as_linear(graph, options.mode == Mode::Int4);
  if (!is_static(options.mode)) return {quantize_weights(result.model, options, threads, reporter)};

  for (const Layer& layer : find_layers(result.model)) {
    in_context("weight " + layer.name, [&] { require_finite(layer.weights.data.as<float>()); });
    layer.weights.data.release_pages();
  }
  SharedWeights shared(threads);
  const Calibration none;
  for (size_t index = 0; index < model.graphs.size(); ++index) {
    const Calibration& calibration = options.calibration.empty() ? none : options.calibration[index];
    quantize_activations(result.model.graphs[index], options, calibration, shared, threads, reporter, result);
  }
  drop_unused_tensors(result.model);
  return result;
}

}  // namespace textlite::quantize
