#include "device/runtime/executor.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>

#include "device/base/error.h"
#include "device/graph/graph_editor.h"

namespace textlite {
namespace {

void check_input(const Tensor& declared, const TensorView& value) {
  const Shape& allowed = signature_of(declared);
  bool fits = value.type == declared.type && value.shape.rank() == allowed.rank();
  for (int axis = 0; fits && axis < allowed.rank(); ++axis) {
    fits = allowed[axis] < 0 || allowed[axis] == value.shape[axis];
  }
  if (!fits) {
    fail(ErrorCode::BadInput, "the input '{}' takes {} {}, but got {} {}", declared.name,
         name_of(declared.type), allowed.to_string(), name_of(value.type), value.shape.to_string());
  }
  const size_t bytes = byte_size(value.type, value.shape.count());
  if ((value.type != DType::String && value.bytes != bytes) || (value.bytes > 0 && !value.data)) {
    fail(ErrorCode::BadInput, "the input '{}' needs {} bytes, but got {}", declared.name, bytes, value.bytes);
  }
}

}  // namespace

Executor::Executor(const Plan& plan, ThreadPool& threads)
    : plan_(plan),
      schedule_(plan.schedule()),
      frame_(schedule_.graph, schedule_.slots, schedule_.slot_count, threads),
      outputs_(schedule_.graph.outputs.size()) {
  if (schedule_.encoder) packed_.emplace(schedule_, *schedule_.encoder, frame_);
}

TensorViews Executor::run(TensorViews inputs) {
  run_all({&inputs, 1}, PaddingUse::Never, [](size_t, TensorViews) {});
  return outputs_;
}

void Executor::run_many(std::span<const TensorViews> inputs, Receive receive) {
  run_all(inputs, PaddingUse::OnlyInOutputs, receive);
}

TensorViews Executor::run_observed(TensorViews inputs,
                                   FunctionRef<void(TensorId, const TensorView&)> observe) {
  if (schedule_.encoder) fail(ErrorCode::Usage, "a fused plan cannot show its tensors");
  set_inputs(inputs);
  for (const TensorId id : schedule_.graph.inputs) observe(id, frame_.value(id));
  for (size_t step = 0; step < schedule_.steps.size(); ++step) {
    run_steps(step, step + 1);
    for (const TensorId id : schedule_.steps[step].node.outputs) observe(id, frame_.value(id));
  }
  return collect_outputs();
}

std::vector<StepTime> Executor::profile() const {
  std::map<std::string, StepTime> by_name;
  for (size_t step = 0; step < times_.size(); ++step) {
    StepTime& total = by_name[schedule_.steps[step].name];
    total.calls += times_[step].calls;
    total.seconds += times_[step].seconds;
  }
  std::vector<StepTime> totals;
  totals.reserve(by_name.size());
  for (const auto& [name, total] : by_name) totals.push_back({name, total.calls, total.seconds});
  std::ranges::stable_sort(totals, std::greater(), &StepTime::seconds);
  return totals;
}

void Executor::run_all(std::span<const TensorViews> inputs, PaddingUse padding_use, Receive receive) {
  if (!schedule_.encoder || !packed_) {
    for (size_t index = 0; index < inputs.size(); ++index) {
      set_inputs(inputs[index]);
      run_steps(0, schedule_.steps.size());
      receive(index, collect_outputs());
    }
    return;
  }
  const PackedEncoder& encoder = *schedule_.encoder;
  for (size_t done = 0; done < inputs.size(); done += packed_->inputs()) {
    packed_->clear();
    while (done + packed_->inputs() < inputs.size() && !packed_->is_full()) {
      set_inputs(inputs[done + packed_->inputs()]);
      run_steps(0, encoder.first_step);
      packed_->add(/*skip_padding=*/encoder.padding_use <= padding_use);
    }
    packed_->enter();
    run_steps(encoder.first_step, encoder.end_step);
    for (size_t input = 0; input < packed_->inputs(); ++input) {
      packed_->leave(input);
      run_steps(encoder.end_step, schedule_.steps.size());
      receive(done + input, collect_outputs());
    }
  }
}

void Executor::set_inputs(TensorViews inputs) {
  const Graph& graph = plan_.graph();
  if (inputs.size() != graph.inputs.size()) {
    fail(ErrorCode::BadInput, "the model takes {} inputs, but got {}", graph.inputs.size(), inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    check_input(graph.tensors[graph.inputs[i]], inputs[i]);
    frame_.value(graph.inputs[i]) = inputs[i];
  }
}

void Executor::run_steps(size_t first, size_t end) {
  using Clock = std::chrono::steady_clock;
  for (size_t index = first; index < end; ++index) {
    const PlanStep& step = schedule_.steps[index];
    const auto start = times_.empty() ? Clock::time_point() : Clock::now();
    in_context(step.name, [&] { frame_.run(step.node, step.kernel); });
    if (times_.empty()) continue;
    times_[index].seconds += std::chrono::duration<double>(Clock::now() - start).count();
    ++times_[index].calls;
  }
}

TensorViews Executor::collect_outputs() {
  for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i] = frame_.value(schedule_.graph.outputs[i]);
  return outputs_;
}

}  // namespace textlite
