#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "device/base/reporter.h"

namespace textlite::cli {

/// Reports on standard error, from any thread. Progress bars and colour appear only on a terminal.
class TerminalReporter final : public Reporter {
 public:
  TerminalReporter();
  ~TerminalReporter() override;

  void note(std::string_view message) override;
  void warn(std::string_view message) override;
  void error(std::string_view message);
  void progress(std::string_view step, uint64_t done, uint64_t total) override;

 private:
  void write_message(std::string_view prefix, std::string_view colour, std::string_view message);
  void erase_bar();

  std::mutex mutex_;
  bool on_terminal_;
  bool in_colour_;
  bool bar_is_shown_ = false;
  std::chrono::steady_clock::time_point last_drawn_;
};

}  // namespace textlite::cli
