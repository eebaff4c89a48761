#include "device/base/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "device/base/error.h"
#include "device/base/os.h"

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace textlite {
namespace {

constexpr int kMaxThreads = 256;

/// Longer than the gap between two operators, and far shorter than a scheduler's time slice.
constexpr std::chrono::microseconds kSpinTime{200};

void relax_core() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(_M_X64)
  _mm_pause();
#elif defined(__aarch64__) || defined(__ARM_ARCH_7A__)
  asm volatile("yield");
#endif
}

}  // namespace

/// Waiting by spinning first, for latency, and then by sleeping, to stay polite on a busy machine.
class WakeSignal {
 public:
  template <typename Ready>
  void wait(Ready ready) {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    for (int spins = 1; !ready(); ++spins) {
      relax_core();
      if (spins % 64 != 0 || std::chrono::steady_clock::now() < deadline) continue;
      std::unique_lock lock(mutex_);
      ++sleepers_;
      wakeup_.wait(lock, ready);
      --sleepers_;
      return;
    }
  }

  void notify() {
    if (sleepers_ == 0) return;
    const std::lock_guard lock(mutex_);
    wakeup_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable wakeup_;
  std::atomic<int> sleepers_ = 0;
};

int available_cores() { return kHasThreads ? std::clamp(physical_cores(), 1, kMaxThreads) : 1; }

/// The caller waits only for tasks that were claimed, never for a worker that the system has not yet woken.
struct ThreadPool::Workers {
  std::atomic<int64_t> unclaimed = 0;
  std::atomic<int64_t> unfinished = 0;
  std::atomic<bool> stopping = false;
  std::atomic<bool> failed = false;
  int64_t count = 0;
  Task task;
  std::exception_ptr failure;
  WakeSignal work_arrived;
  WakeSignal work_finished;
  std::vector<std::thread> threads;

  ~Workers() {
    stopping = true;
    work_arrived.notify();
    for (std::thread& thread : threads) thread.join();
  }

  /// Where the system refuses a thread, those before it do all the work.
  void start(int thread_count) {
    for (int thread = 1; thread < thread_count; ++thread) {
      try {
        threads.emplace_back(&Workers::serve, this, thread);
      } catch (const std::system_error&) {
        return;
      }
    }
  }

  void drain(int thread) {
    for (int64_t left = unclaimed; left > 0;) {
      if (!unclaimed.compare_exchange_weak(left, left - 1)) continue;
      try {
        if (!failed) task(count - left, thread);
      } catch (...) {
        if (!failed.exchange(true)) failure = std::current_exception();
      }
      if (--unfinished == 0) work_finished.notify();
      left = unclaimed;
    }
  }

  void serve(int thread) {
    while (!stopping) {
      work_arrived.wait([this] { return unclaimed > 0 || stopping; });
      drain(thread);
    }
  }
};

ThreadPool::ThreadPool(int threads) : threads_(threads == 0 ? available_cores() : threads) {
  if (threads_ < 1 || threads_ > kMaxThreads) {
    fail(ErrorCode::Usage, "cannot use {} threads; choose from 1 to {}", threads, kMaxThreads);
  }
  if (!kHasThreads) threads_ = 1;
}

ThreadPool::~ThreadPool() = default;

void ThreadPool::for_each(int64_t count, Task task) {
  if (!kHasThreads || threads_ == 1 || count <= 1) {
    for (int64_t index = 0; index < count; ++index) task(index, 0);
    return;
  }
  if (!workers_) {
    workers_ = std::make_unique<Workers>();
    workers_->start(threads_);
  }
  Workers& workers = *workers_;
  workers.task = task;
  workers.count = count;
  workers.unfinished = count;
  workers.unclaimed = count;
  workers.work_arrived.notify();
  workers.drain(0);
  workers.work_finished.wait([&] { return workers.unfinished == 0; });
  if (workers.failed.exchange(false)) std::rethrow_exception(std::exchange(workers.failure, nullptr));
}

}  // namespace textlite
