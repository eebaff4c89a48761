#pragma once

#include <unistd.h>

#include <functional>
#include <memory>
#include <utility>

#include "binding/interpreter.h"
#include "device/base/worker_pool.h"

namespace textlite::python {

/// A WorkerPool for Python's threads, which starts anew after a fork.
template <typename Worker>
class ForkSafePool {
 public:
  explicit ForkSafePool(std::function<Worker()> make) : make_(std::move(make)) {}
  ForkSafePool(const ForkSafePool&) = delete;
  ForkSafePool& operator=(const ForkSafePool&) = delete;
  ~ForkSafePool() { forget_inherited_pool(); }

  /// Runs `action` without the GIL.
  void use(FunctionRef<void(Worker&, Reporter&)> action) {
    forget_inherited_pool();
    run_without_gil([&](Reporter& reporter) {
      pool_->lend("", make_, [&](Worker& worker) { action(worker, reporter); });
    });
  }

 private:
  /// Its workers' threads did not come along through the fork, and its mutex may be locked, so it can be
  /// neither used nor destroyed.
  void forget_inherited_pool() {
    if (process_ == getpid()) return;
    process_ = getpid();
    [[maybe_unused]] const WorkerPool<Worker>* leaked = pool_.release();
    pool_ = std::make_unique<WorkerPool<Worker>>();
  }

  std::function<Worker()> make_;
  std::unique_ptr<WorkerPool<Worker>> pool_ = std::make_unique<WorkerPool<Worker>>();
  pid_t process_ = getpid();
};

}  // namespace textlite::python
