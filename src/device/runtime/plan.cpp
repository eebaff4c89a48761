#include "device/runtime/plan.h"

#include <cstdlib>

#include "device/base/error.h"
#include "device/runtime/checks.h"
#include "device/runtime/fusion/passes.h"
#include "device/runtime/layers/make_kernel.h"
#include "device/runtime/schedule.h"

namespace textlite {
namespace {

bool fusion_is_allowed() {
  const char* setting = std::getenv("TEXTLITE_FUSE");
  return setting == nullptr || std::string_view(setting) != "0";
}

/// Each pass leaves the draft tidy. Their order matters: see passes.h.
void fuse(Draft& draft, Schedule& schedule) {
  draft.tidy();
  read_float16_weights_in_place(draft);
  fold_constants(draft);
  work_out_shapes(draft);

  fuse_ngram_embeddings(draft);
  FusionCounts& counts = schedule.fusions;
  counts.layer_norm = fuse_layer_norms(draft);
  counts.attention = fuse_attention(draft);
  fuse_relative_terms(draft);
  counts.gelu = fuse_gelu(draft);
  counts.residual = fuse_residuals(draft);

  schedule.encoder = pack_encoder(draft);
  counts.shared_input = share_linear_inputs(draft, schedule.encoder);
  if (const auto& encoder = schedule.encoder) {
    counts.skips_padding = encoder->padding_use != PaddingUse::Always;
    counts.first_token_only = encoder->first_token_only;
  }
}

}  // namespace

Plan::Plan(Graph graph, PlanOptions options) : graph_(std::move(graph)) {
  check_wiring(graph_);
  auto schedule = std::make_unique<Schedule>();
  Draft draft(graph_);
  if (options.fuse && fusion_is_allowed()) {
    fuse(draft, *schedule);
  } else {
    work_out_shapes(draft);
  }

  schedule->graph = std::move(draft.graph);
  schedule->steps.reserve(draft.nodes.size());
  WeightStore weights;
  const auto& encoder = schedule->encoder;
  for (Node& node : draft.nodes) {
    const size_t index = schedule->steps.size();
    const bool packed = encoder && index >= encoder->first_step && index < encoder->end_step;
    std::string name = node_name(node);
    auto kernel = in_context(name, [&] { return make_kernel(schedule->graph, node, packed, weights); });
    schedule->steps.push_back({std::move(node), std::move(name), std::move(kernel)});
  }
  plan_memory(*schedule);
  schedule_ = std::move(schedule);
}

Plan::~Plan() = default;

const FusionCounts& Plan::fusions() const { return schedule_->fusions; }

}  // namespace textlite
