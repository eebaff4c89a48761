#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "device/base/function_ref.h"
#include "device/base/thread_pool.h"
#include "device/runtime/executor.h"
#include "device/runtime/plan.h"
#include "device/tasks/prediction.h"
#include "device/tasks/preprocessor.h"

namespace textlite {

/// A .tflite file, checked and ready to run. Immutable: any number of threads may share one, each with a
/// Session of its own. Copies are cheap.
class Model {
 public:
  explicit Model(ModelFile file, const ModelOptions& options = {}, PlanOptions plan_options = {});
  static Model from_bytes(const Bytes& bytes, const ModelOptions& options = {});
  /// Errors name the path.
  static Model load(const std::string& path, const ModelOptions& options = {});

  const ModelFile& file() const { return *file_; }
  const Plan& plan() const { return *plan_; }
  const Preprocessor& preprocessor() const { return preprocessor_; }
  const Description& description() const { return preprocessor_.description(); }
  Task task() const { return description().task(); }

 private:
  std::shared_ptr<const ModelFile> file_;
  Preprocessor preprocessor_;
  std::shared_ptr<const Plan> plan_;
};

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
