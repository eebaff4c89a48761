#pragma once

#include <cstdint>
#include <memory>

#include "device/base/function_ref.h"

namespace textlite {

#ifdef TEXTLITE_NO_THREADS
inline constexpr bool kHasThreads = false;  // which keeps the code for them out of the web's download
#else
inline constexpr bool kHasThreads = true;
#endif

/// The physical cores that this process may use.
int available_cores();

/// Shares loops between the calling thread and `threads - 1` workers. One caller at a time.
class ThreadPool {
 public:
  using Task = FunctionRef<void(int64_t index, int thread)>;

  /// 0 threads means `available_cores()`.
  explicit ThreadPool(int threads = 1);
  ~ThreadPool();

  int threads() const { return threads_; }

  /// Calls `task` for every index below `count`, and returns when all are done. Threads claim indexes as
  /// they become free, so the result must not depend on `thread`, which is only for picking scratch space.
  /// The first exception is rethrown here. Calls must not nest.
  void for_each(int64_t count, Task task);

 private:
  struct Workers;
  int threads_;
  std::unique_ptr<Workers> workers_;
};

}  // namespace textlite
