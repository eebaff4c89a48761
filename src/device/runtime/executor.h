#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/runtime/packed_rows.h"

namespace textlite {

/// Values in the order of Graph::inputs or Graph::outputs.
using TensorViews = std::span<const TensorView>;

struct StepTime {
  std::string name;
  int64_t calls = 0;
  double seconds = 0;
};

/// Runs a Plan, and owns the memory for it. Memory grows to fit the largest input so far; after that a run
/// allocates nothing. One thread at a time. The plan and the pool must outlive it.
class Executor {
 public:
  using Receive = FunctionRef<void(size_t index, TensorViews)>;

  Executor(const Plan& plan, ThreadPool& threads);
  Executor(const Executor&) = delete;

  /// Inputs have the graph's types, and its shapes except where a signature has -1. The outputs last until
  /// the next run, and are what LiteRT gives, at padded positions too.
  TensorViews run(TensorViews inputs);

  /// Runs several inputs, each shaped on its own, and hands over their outputs in order. Where the plan
  /// allows, their real tokens go through the encoder as one matrix, and outputs at padded positions are
  /// unspecified. A result does not depend on its neighbours.
  void run_many(std::span<const TensorViews> inputs, Receive receive);

  /// As `run`, showing each input and computed tensor as it appears. Needs a plan made without fusion.
  TensorViews run_observed(TensorViews inputs, FunctionRef<void(TensorId, const TensorView&)> observe);

  void start_profile() { times_.assign(schedule_.steps.size(), {}); }
  /// The time since `start_profile` by kind of step, longest first.
  std::vector<StepTime> profile() const;

 private:
  /// `padding_use` is the most that the caller can do without.
  void run_all(std::span<const TensorViews> inputs, PaddingUse padding_use, Receive receive);
  void set_inputs(TensorViews inputs);
  void run_steps(size_t first, size_t end);
  TensorViews collect_outputs();

  const Plan& plan_;
  const Schedule& schedule_;
  Frame frame_;
  std::optional<PackedRows> packed_;
  std::vector<TensorView> outputs_;
  /// One for each step, while profiling.
  std::vector<StepTime> times_;
};

}  // namespace textlite
