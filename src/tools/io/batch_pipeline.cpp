#include "tools/io/batch_pipeline.h"

#include <condition_variable>
#include <map>
#include <mutex>

namespace textlite::io {
namespace {

class BatchPipeline {
 public:
  BatchPipeline(Batches& batches, PrepareBatch prepare, int threads)
      : batches_(batches), prepare_(prepare), most_undelivered_(uint64_t{4} * threads) {}

  /// Returns false if there was none left.
  bool handle_a_batch(int thread) {
    std::unique_lock reading(reading_);
    if (is_read_ || !wait_for_deliveries()) return false;
    const uint64_t turn = turns_++;
    Delivery delivery = [] {};
    try {
      is_read_ = true;  // also if the read fails
      std::vector<Row> rows = batches_.next();
      is_read_ = rows.empty();
      is_input_idle_ = batches_.would_wait();
      reading.unlock();
      if (!rows.empty()) delivery = prepare_(std::move(rows), thread);
    } catch (...) {
      delivery = [error = std::current_exception()] { std::rethrow_exception(error); };
    }
    deliver(turn, std::move(delivery));
    return true;
  }

 private:
  /// Returns false after a failure. That must end the command at once, so a read that may block waits for all
  /// earlier batches.
  bool wait_for_deliveries() {
    std::unique_lock lock(delivering_);
    const uint64_t limit = is_input_idle_ ? 0 : most_undelivered_;
    has_delivered_.wait(lock, [&] { return has_failed_ || turns_ - delivered_ <= limit; });
    return !has_failed_;
  }

  /// Whoever brings the batch that is due also delivers those that were waiting for it.
  void deliver(uint64_t turn, Delivery delivery) {
    std::unique_lock lock(delivering_);
    try {
      waiting_.emplace(turn, std::move(delivery));
      while (auto due = waiting_.extract(delivered_)) {
        lock.unlock();
        std::exchange(due.mapped(), nullptr)();
        lock.lock();
        ++delivered_;
        has_delivered_.notify_all();
      }
    } catch (...) {
      if (!lock) lock.lock();
      has_failed_ = true;
      has_delivered_.notify_all();
      throw;
    }
  }

  Batches& batches_;
  PrepareBatch prepare_;
  uint64_t most_undelivered_;

  std::mutex reading_;
  uint64_t turns_ = 0;
  bool is_read_ = false;
  bool is_input_idle_ = false;

  std::mutex delivering_;
  std::condition_variable has_delivered_;
  std::map<uint64_t, Delivery> waiting_;
  uint64_t delivered_ = 0;
  bool has_failed_ = false;
};

}  // namespace

void pipe_batches(Batches& batches, ThreadPool& threads, PrepareBatch prepare) {
  BatchPipeline pipeline(batches, prepare, threads.threads());
  threads.for_each(threads.threads(), [&](int64_t, int thread) {
    while (pipeline.handle_a_batch(thread)) {
    }
  });
}

}  // namespace textlite::io
