#pragma once

#include <unistd.h>

#include <functional>
#include <memory>
#include <vector>

#include "binding/interpreter.h"

namespace textlite::python {

/// Lends each calling thread a worker of its own, such as a Session. The GIL guards it, since a mutex could
/// be left locked by a fork.
template <typename Worker>
class Pool {
 public:
  explicit Pool(std::function<std::unique_ptr<Worker>()> make) : make_(std::move(make)) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { forget_inherited_workers(); }

  /// Runs `action` without the GIL. A worker that was stopped halfway is not used again.
  void use(FunctionRef<void(Worker&, Reporter&)> action) {
    forget_inherited_workers();
    std::unique_ptr<Worker> worker;
    if (!idle_.empty()) {
      worker = std::move(idle_.back());
      idle_.pop_back();
    }
    run_without_gil([&](Reporter& reporter) {
      if (!worker) worker = make_();
      action(*worker, reporter);
    });
    idle_.push_back(std::move(worker));
  }

 private:
  /// Their threads did not come along through the fork, so they can be neither used nor destroyed.
  void forget_inherited_workers() {
    if (process_ == getpid()) return;
    process_ = getpid();
    for (std::unique_ptr<Worker>& worker : idle_) [[maybe_unused]] const Worker* leaked = worker.release();
    idle_.clear();
  }

  std::function<std::unique_ptr<Worker>()> make_;
  std::vector<std::unique_ptr<Worker>> idle_;
  pid_t process_ = getpid();
};

}  // namespace textlite::python
