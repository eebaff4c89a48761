#include "tools/export/tokens.h"

namespace textlite::exporter {

void add_positions(const Blocks& blocks, Tokens& tokens) {
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "positions");
  if (tokens.fixed_length) {
    tokens.positions = graph.integers(consecutive(0, tokens.max_length));
    return;
  }
  const TensorId one_row = tokens.batch == 1 ? tokens.ids : graph.slice(tokens.ids, 0, 0, 1);
  const TensorId ones = graph.add(graph.mul(one_row, graph.integer(0)), graph.integer(1));
  tokens.positions = graph.reshape(blocks.running_sum(ones, true), {-1});
}

TensorId per_token_factor(const Blocks& blocks, TensorId values) {
  GraphBuilder& graph = blocks.graph;
  return graph.reshape(graph.cast(values, DType::Float32), {graph.shape(values)[0], -1, 1});
}

}  // namespace textlite::exporter
