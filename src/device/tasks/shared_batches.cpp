// Threads that share each operator wait for one another, and pass rows between their caches. With many texts
// it is faster for each to take a batch through the whole graph alone.
#include <algorithm>
#include <atomic>
#include <exception>
#include <numeric>

#include "device/tasks/session.h"

namespace textlite {
namespace {

/// Each thread has activations of its own, so a longer text is left to all threads together.
constexpr size_t kMostTokensOfExample = 1024;
/// With fewer, a thread would spend its time reading the weights.
constexpr size_t kFewestTokensOfBatch = 48;
constexpr size_t kUsualTokensOfBatch = 160;

size_t tokens_of(const Example& example, std::span<const Feed> feeds) {
  constexpr size_t kBytesInToken = 5;  // for a graph that takes the text itself
  size_t tokens = 0;
  for (const Feed& feed : feeds) {
    for (const auto& encoding : feed.encodings) tokens += encoding.size();
  }
  return tokens > 0 ? tokens : 1 + example.text.size() / kBytesInToken;
}

/// Where each batch starts, and where the last ends. They are nearly equal, and each thread has as many.
std::vector<size_t> cut_into_batches(std::span<const size_t> tokens, size_t threads) {
  const size_t total = std::accumulate(tokens.begin(), tokens.end(), size_t{0});
  const size_t longest = std::ranges::max(tokens);
  if (total < threads * std::max(kFewestTokensOfBatch, 2 * longest) || longest > kMostTokensOfExample)
    return {};
  const size_t batches = (total / (threads * kUsualTokensOfBatch) + 1) * threads;
  std::vector<size_t> starts;
  for (size_t index = 0, before = 0; index < tokens.size(); before += tokens[index++]) {
    if ((before + tokens[index] / 2) * batches >= starts.size() * total) starts.push_back(index);
  }
  starts.push_back(tokens.size());
  return starts;
}

struct BatchAnswers {
  std::vector<Prediction> predictions;
  /// Of the example after those.
  std::exception_ptr error;
  std::atomic<bool> is_done = false;
};

}  // namespace

bool Session::answer_on_each_thread(std::span<const Example> examples, std::span<std::vector<Feed>> feeds,
                                    const PredictOptions& options, Receiver receive, Poll poll) {
  // These hold far more than their tokens say, or fill a fixed batch together.
  const auto is_tensors = [](const Example& example) { return !example.tensors.empty(); };
  if (!kHasThreads || threads_.threads() == 1 || options.raw || model_.task() == Task::FillMask ||
      model_.description().takes_pictures() || std::ranges::any_of(examples, is_tensors) ||
      feeds[0][0].batch > 1)
    return false;
  std::vector<size_t> tokens(examples.size());
  for (size_t index = 0; index < examples.size(); ++index)
    tokens[index] = tokens_of(examples[index], feeds[index]);
  const std::vector<size_t> starts = cut_into_batches(tokens, threads_.threads());
  if (starts.empty()) return false;

  std::vector<BatchAnswers> batches(starts.size() - 1);
  size_t handed_over = 0;
  const auto hand_over = [&] {
    for (; handed_over < batches.size() && batches[handed_over].is_done; ++handed_over) {
      BatchAnswers& batch = batches[handed_over];
      for (size_t index = 0; index < batch.predictions.size(); ++index)
        receive(starts[handed_over] + index, std::move(batch.predictions[index]));
      if (batch.error) std::rethrow_exception(batch.error);
    }
    if (poll) poll();
  };
  by_thread_.resize(threads_.threads());
  threads_.for_each(std::ssize(batches), [&](int64_t index, int thread) {
    BatchAnswers& batch = batches[index];
    const size_t count = starts[index + 1] - starts[index];
    const auto keep = [&](size_t, Prediction&& prediction) {
      batch.predictions.push_back(std::move(prediction));
    };
    try {
      if (!by_thread_[thread]) by_thread_[thread] = std::make_unique<Session>(model_);
      by_thread_[thread]->answer(examples.subspan(starts[index], count), feeds.subspan(starts[index], count),
                                 options, keep, {});
    } catch (const Error&) {
      batch.error = std::current_exception();
    }
    batch.is_done = true;
    if (thread == 0) hand_over();  // which is the caller's
  });
  hand_over();
  return true;
}

}  // namespace textlite
