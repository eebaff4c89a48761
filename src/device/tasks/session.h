#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "device/base/error.h"
#include "device/base/function_ref.h"
#include "device/base/thread_pool.h"
#include "device/runtime/executor.h"
#include "device/runtime/plan.h"
#include "device/tasks/prediction.h"
#include "device/tasks/preprocessor.h"

namespace textlite {

class StaticEmbedder;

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
  /// Null for any other kind of model.
  const StaticEmbedder* static_embedder() const { return static_embedder_.get(); }

 private:
  std::shared_ptr<const ModelFile> file_;
  Preprocessor preprocessor_;
  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<const StaticEmbedder> static_embedder_;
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
  /// are still answered. `receive` must not use this session. `poll` is called on the caller's thread,
  /// after each run or batch that it does, and may throw to stop a long text.
  void predict_each(std::span<const Example> examples, const PredictOptions& options, Receiver receive,
                    Poll poll = {});

 private:
  /// An embedder's vectors for the last list of choices, which callers tend to repeat.
  struct EmbeddedChoices {
    std::vector<std::string> texts;
    std::optional<std::string> prompt;
    std::vector<Prediction> vectors;
  };

  /// Opens the error's message with the example's place.
  [[noreturn]] static void fail_at(const Example& example, const Error& error);

  /// Answers examples that are made from one of the caller's, a few at a time.
  void predict_derived(size_t count, FunctionRef<Example(size_t)> derive, const PredictOptions& options,
                       Receiver receive, Poll poll);
  // choices.cpp
  void rank_choices(std::span<const Example> examples, const PredictOptions& options, Receiver receive,
                    Poll poll);
  void choose_by_vectors(std::span<const Example> examples, const PredictOptions& options, Receiver receive,
                         Poll poll);
  Prediction score_choice_pairs(const Example& example, const PredictOptions& options, Poll poll);
  // static_embedder.cpp
  void embed_statically(std::span<const Example> examples, Receiver receive, Poll poll);
  // shared_batches.cpp
  /// As `answer`, with whole batches for each thread. False, having done nothing, if that would be no faster.
  bool answer_on_each_thread(std::span<const Example> examples, std::span<std::vector<Feed>> feeds,
                             const PredictOptions& options, Receiver receive, Poll poll);
  // explanation.cpp
  Prediction explain(const Example& example, const PredictOptions& options, Poll poll);

  void tag_by_sentence(std::span<const Example> examples, const PredictOptions& options, Receiver receive,
                       Poll poll);
  void predict_group(std::span<const Example> examples, const PredictOptions& options, Receiver receive,
                     Poll poll);
  void answer(std::span<const Example> examples, std::span<std::vector<Feed>> feeds,
              const PredictOptions& options, Receiver receive, Poll poll);

  Model model_;
  ThreadPool threads_;
  Executor executor_;
  EmbeddedChoices embedded_choices_;
  /// Each made by its thread, at that thread's first batch.
  std::vector<std::unique_ptr<Session>> by_thread_;
};

}  // namespace textlite
