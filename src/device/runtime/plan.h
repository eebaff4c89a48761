#pragma once

#include <memory>

#include "device/graph/graph.h"

namespace textlite {

struct PlanOptions {
  /// Off, every operator runs as it stands in the graph. `TEXTLITE_FUSE=0` turns it off everywhere.
  bool fuse = true;
};

/// How many of each pattern the runtime recognised.
struct FusionCounts {
  int attention = 0;
  int layer_norm = 0;
  int gelu = 0;
  int residual = 0;
  int shared_input = 0;
  /// The encoder's layers run on real tokens alone, and on many texts at once.
  bool skips_padding = false;
  /// The last layer runs only for each text's first token.
  bool first_token_only = false;
};

struct Schedule;

/// A graph that was checked, fused and given kernels. Immutable: any number of Executors may share it.
class Plan {
 public:
  /// Throws, naming the operator, if the graph cannot run.
  explicit Plan(Graph graph, PlanOptions options = {});
  ~Plan();

  /// The graph as it was given.
  const Graph& graph() const { return graph_; }
  const FusionCounts& fusions() const;
  const Schedule& schedule() const { return *schedule_; }

 private:
  Graph graph_;
  std::unique_ptr<const Schedule> schedule_;
};

}  // namespace textlite
