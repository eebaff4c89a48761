#pragma once

#include <cstdint>
#include <string_view>

namespace textlite {

/// Where a long job tells what it is doing. This base class says nothing.
class Reporter {
 public:
  virtual ~Reporter() = default;
  virtual void note(std::string_view /*message*/) {}
  virtual void warn(std::string_view /*message*/) {}
  /// `total` is 0 where unknown. A step ends when `done` reaches `total`. May throw, to stop the job.
  virtual void progress(std::string_view /*step*/, uint64_t /*done*/, uint64_t /*total*/) {}
  /// Called now and then by work that has no progress to tell. May throw, to stop the job.
  virtual void poll() {}
};

}  // namespace textlite
