#include "tools/quantize/integer/static_quantization.h"

#include <map>

#include "device/base/error.h"
#include "device/graph/graph_editor.h"
#include "device/graph/op_table.h"
#include "tools/quantize/integer/equalization.h"
#include "tools/quantize/integer/lowering.h"
#include "tools/quantize/integer/rewrite.h"
#include "tools/quantize/integer/rules.h"
#include "tools/quantize/layers.h"

namespace textlite::quantize {
namespace {

void require_positive_divisors(const Graph& graph, std::span<const TensorId> divisors, const Ranges& ranges) {
  for (const TensorId id : divisors) {
    if (ranges.seen(id).low > 0) continue;
    fail(ErrorCode::Unsupported,
         "DIV by {}, which is not always positive, has no integer form; add --fallback-to-float",
         graph.tensors[id].name);
  }
}

/// The operators that compute in a wider type than the mode's.
struct WideOperators {
  std::map<std::string, int> float_operators;
  int int16_operators = 0;
};

/// Prepares the float graph, decides every type and range, and only then rewrites it.
void quantize_activations(Graph& graph, const QuantizationOptions& options, const CalibrationSet& calibration,
                          SharedWeights& shared, ThreadPool& threads, Reporter& reporter,
                          WideOperators& wide) {
  std::vector<TensorId> divisors;
  if (!options.fallback_to_float) divisors = lower_for_integers(graph);
  const Widths widths =
      Widths::of(graph, options.mode == Mode::Int8 ? DType::Int8 : DType::Int16, options.fallback_to_float);
  choose_operator_types(graph, widths);  // refuses an operator before the slow steps

  if (!widths.is_encoder && widths.narrow == DType::Int8)
    balance_channels(graph, calibration, threads, reporter);
  std::set<TensorId> masked;
  if (widths.is_encoder && !calibration.samples.empty()) {
    if (widths.narrow == DType::Int8) shrink_outlier_channels(graph, widths, calibration, threads, reporter);
    if (!widths.allows_float()) condition_norms(graph);
    if (!widths.allows_float()) masked = clamp_masks(graph);
  }
  const std::vector<DType> types = choose_operator_types(graph, widths);
  const Ranges ranges(graph, types, masked, calibration, threads, reporter);
  require_positive_divisors(graph, divisors, ranges);
  for (size_t index = 0; index < types.size(); ++index) {
    const Operator& op = graph.operators[index];
    if (!has_float_operand(graph, op) || rule_of(op.code).scaling == Scaling::Same) continue;
    if (types[index] == DType::Float32) ++wide.float_operators[operator_name(op)];
    if (types[index] == DType::Int16 && widths.narrow == DType::Int8) ++wide.int16_operators;
  }
  rewrite_with_integers(graph, types, ranges, options, shared);
}

}  // namespace

ModelFile quantize_statically(ModelFile model, const QuantizationOptions& options,
                              std::span<const CalibrationSet> calibration, std::vector<Finding>& findings,
                              Reporter& reporter) {
  for (Graph& graph : model.graphs) rewrite_as_fully_connected(graph, false);
  for (const WeightedLayer& layer : find_layers(model)) {
    in_context("weight " + layer.name, [&] { require_finite(layer.weights.data.as<float>()); });
    layer.weights.data.release_pages();
  }
  ThreadPool threads(options.threads);
  SharedWeights shared(threads);
  WideOperators wide;
  const CalibrationSet none;
  for (size_t index = 0; index < model.graphs.size(); ++index) {
    quantize_activations(model.graphs[index], options, calibration.empty() ? none : calibration[index],
                         shared, threads, reporter, wide);
  }
  drop_unused_tensors(model);

  if (wide.int16_operators > 0) {
    const std::string count = std::to_string(wide.int16_operators);
    findings.push_back({"int16_operators", count, "in int16", count + " sensitive operators"});
  }
  if (options.fallback_to_float)
    findings.push_back(finding_of_counts("float_operators", "kept in float", wide.float_operators));
  reporter.note(
      fmt::format("{} is for integer accelerators; on a CPU, choose int8-dynamic", name_of(options.mode)));
  return model;
}

}  // namespace textlite::quantize
