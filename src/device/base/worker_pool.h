#pragma once

#include <algorithm>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace textlite {

/// Lends each caller a worker that serves one thread at a time. It never holds more workers than were in use
/// at once.
template <typename Worker>
class WorkerPool {
 public:
  /// Calls `use` with an idle worker that was made for the same `settings`, or else with a new one from
  /// `make`. A worker that throws is not used again.
  template <typename Make, typename Use>
  void lend(std::string_view settings, const Make& make, const Use& use) const {
    std::list<Entry> held = take(settings);
    if (held.empty() || held.front().settings != settings) {
      held.clear();
      held.emplace_back(settings, make);
    }
    use(held.front().worker);
    const std::lock_guard lock(mutex_);
    idle_.splice(idle_.begin(), held);
  }

 private:
  struct Entry {
    template <typename Make>
    Entry(std::string_view made_for, const Make& make) : settings(made_for), worker(make()) {}

    std::string settings;
    Worker worker;
  };

  /// A match, or else the one that was idle for longest, if there is any.
  std::list<Entry> take(std::string_view settings) const {
    std::list<Entry> held;
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return held;
    const auto matches = [&](const Entry& entry) { return entry.settings == settings; };
    held.splice(held.begin(), idle_, std::find_if(idle_.begin(), std::prev(idle_.end()), matches));
    return held;
  }

  mutable std::mutex mutex_;
  mutable std::list<Entry> idle_;
};

}  // namespace textlite
