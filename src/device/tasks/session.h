#pragma once

#include <span>
#include <vector>

#include "device/base/function_ref.h"
#include "device/base/thread_pool.h"
#include "device/runtime/executor.h"
#include "device/tasks/model.h"
#include "device/tasks/prediction.h"

namespace textlite {

/// Does a model's task, and owns the threads and memory for it. One caller at a time.
///
///     Session session(Model::load("sst2.tflite"));
///     session.predict({.text = "A lovely film."}).labels[0].label;
class Session {
 public:
  using Receiver = FunctionRef<void(size_t index, Prediction&& prediction)>;
  using Poll = FunctionRef<void()>;

  /// 0 threads means the available cores.
  explicit Session(Model model, int threads = 1);

  const Model& model() const { return model_; }
  /// For running tensors directly.
  Executor& executor() { return executor_; }

  Prediction predict(const Example& example, const PredictOptions& options = {});

  /// Quicker than one call for each, with the same answers.
  std::vector<Prediction> predict_all(std::span<const Example> examples, const PredictOptions& options = {});

  /// Hands over each prediction, in order, and keeps none. If an example cannot be tokenized, those before it
  /// are still answered. `receive` must not use this session. `poll` is called after each run of the graph,
  /// and may throw to stop a long text.
  void predict_each(std::span<const Example> examples, const PredictOptions& options, Receiver receive,
                    Poll poll = {});

 private:
  void tag_by_sentence(std::span<const Example> examples, const PredictOptions& options, Receiver receive,
                       Poll poll);
  void predict_group(std::span<const Example> examples, const PredictOptions& options, Receiver receive,
                     Poll poll);
  void answer(std::span<const Example> examples, std::span<std::vector<Feed>> feeds,
              const PredictOptions& options, Receiver receive, Poll poll);

  Model model_;
  ThreadPool threads_;
  Executor executor_;
};

}  // namespace textlite
