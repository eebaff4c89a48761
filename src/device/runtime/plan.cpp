#include "device/runtime/plan.h"

#include <cstdlib>

#include "device/base/error.h"
#include "device/runtime/fusion/passes.h"
#include "device/runtime/layers/make_kernel.h"
#include "device/runtime/schedule.h"

namespace textlite {
namespace {

void check_supported(const Operator& op) {
  if (has_kernel(op)) return;
  fail(ErrorCode::Unsupported, "textlite has no kernel for the {}operator {}; run this model on {}",
       op.code == OpCode::Custom ? "custom " : "", operator_name(op),
       op.code == OpCode::Custom ? "a runtime that registers it" : "LiteRT");
}

/// Throws unless every operator is known, and reads only tensors that have a value by then.
void check_wiring(const Graph& graph) {
  std::vector<bool> has_value(graph.tensors.size());
  const auto tensor = [&](TensorId id) -> const Tensor& {
    if (id < 0 || id >= std::ssize(graph.tensors)) fail(ErrorCode::Damaged, "there is no tensor {}", id);
    return graph.tensors[id];
  };
  const auto read = [&](TensorId id) {
    if (tensor(id).is_constant() || has_value[id] || tensor(id).shape.count() == 0) return;
    if (tensor(id).is_variable) {
      fail(ErrorCode::Unsupported, "the tensor '{}' keeps state between runs; run this model on LiteRT",
           tensor(id).name);
    }
    fail(ErrorCode::Damaged, "the tensor '{}' is read before anything writes it", tensor(id).name);
  };
  const auto write = [&](TensorId id) {
    if (tensor(id).is_constant() || has_value[id]) {
      fail(ErrorCode::Damaged, "the tensor '{}' gets a value twice", tensor(id).name);
    }
    has_value[id] = true;
  };

  for (const TensorId input : graph.inputs) write(input);
  for (const Operator& op : graph.operators) {
    check_supported(op);
    check_operand_counts(op);
    for (const TensorId input : op.inputs) {
      if (input == kNoTensor) continue;
      read(input);
      has_value[input] = true;  // an empty tensor that was read stays empty
    }
    for (const TensorId output : op.outputs) write(output);
  }
  for (const TensorId output : graph.outputs) read(output);
}

bool fusion_is_allowed() {
  const char* setting = std::getenv("TEXTLITE_FUSE");
  return setting == nullptr || std::string_view(setting) != "0";
}

/// The order of the passes matters: see passes.h.
void fuse(FusionEditor& editor, Schedule& schedule) {
  editor.refresh();
  read_float16_weights_in_place(editor);
  fold_constants(editor);
  editor.propagate_shapes();

  fuse_ngram_embeddings(editor);
  FusionCounts& counts = schedule.fusions;
  counts.layer_norm = fuse_layer_norms(editor);
  counts.attention = fuse_attention(editor);
  fuse_relative_terms(editor);
  counts.gelu = fuse_gelu(editor);
  counts.residual = fuse_residuals(editor);

  schedule.encoder = pack_encoder(editor);
  counts.shared_input = share_linear_inputs(editor, schedule.encoder);
  if (const auto& encoder = schedule.encoder) {
    counts.skips_padding = encoder->padding_use != PaddingUse::Always;
    counts.first_token_only = encoder->first_token_only;
  }
}

}  // namespace

Plan::Plan(Graph graph, PlanOptions options) : graph_(std::move(graph)) {
  check_wiring(graph_);
  auto schedule = std::make_unique<Schedule>();
  schedule->graph = graph_;
  FusionEditor editor(schedule->graph);
  if (options.fuse && fusion_is_allowed()) {
    fuse(editor, *schedule);
  } else {
    editor.propagate_shapes();
  }

  schedule->steps.reserve(editor.nodes.size());
  WeightCache weights;
  const auto& encoder = schedule->encoder;
  for (Node& node : editor.nodes) {
    const size_t index = schedule->steps.size();
    const bool packed = encoder && index >= encoder->first_step && index < encoder->end_step;
    std::string name = node.name();
    auto kernel = in_context(name, [&] { return make_kernel(schedule->graph, node, packed, weights); });
    schedule->steps.push_back({std::move(node), std::move(name), std::move(kernel)});
  }
  plan_memory(*schedule);
  schedule_ = std::move(schedule);
}

Plan::~Plan() = default;

const FusionCounts& Plan::fusions() const { return schedule_->fusions; }

}  // namespace textlite
