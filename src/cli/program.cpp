#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>

#include "cli/command_line.h"
#include "cli/output.h"
#include "cli/process.h"
#include "device/base/error.h"
#include "tools/io/text.h"

namespace textlite::cli {
namespace {

std::string_view terminal_setting(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

void write_to_error(const std::string& text) { write_stream(stderr, text); }

/// A message may have several lines of its own; every other control character is escaped.
std::string printable_lines(std::string_view message) {
  std::string result;
  while (!message.empty()) result += printable(io::take_part(message, '\n')) + '\n';
  return result;
}

/// Reports on standard error, from any thread. Progress bars and colour appear only on a terminal.
class TerminalReporter final : public Reporter {
 public:
  ~TerminalReporter() override { erase_bar(); }

  void note(std::string_view message) override { write_message("", "", message); }
  void warn(std::string_view message) override { write_message("warning: ", "1;33", message); }
  void error(std::string_view message) { write_message("error: ", "1;31", message); }

  void progress(std::string_view step, uint64_t done, uint64_t total) override {
    constexpr auto kRedrawInterval = std::chrono::milliseconds(100);
    constexpr int kStepWidth = 44;
    constexpr int kBarWidth = 24;
    if (!on_terminal_) return;
    const std::lock_guard lock(mutex_);
    if (total != 0 && done >= total) return erase_bar();
    const auto now = std::chrono::steady_clock::now();
    if (now - last_drawn_ < kRedrawInterval) return;

    std::string amount = std::to_string(done);
    if (total != 0) {
      const double share = static_cast<double>(done) / total;
      amount = fmt::format("[{:<{}}] {:3.0f}%", std::string(share * kBarWidth, '='), kBarWidth, share * 100);
    }
    write_to_error(fmt::format("\r\033[K{} {}", printable(shortened(step, kStepWidth)), amount));
    last_drawn_ = now;
    bar_is_shown_ = true;
  }

 private:
  void write_message(std::string_view prefix, std::string_view colour, std::string_view message) {
    const std::lock_guard lock(mutex_);
    erase_bar();
    const bool coloured = in_colour_ && !colour.empty();
    write_to_error((coloured ? fmt::format("\033[{}m{}\033[0m", colour, prefix) : std::string(prefix)) +
                   printable_lines(message));
  }

  void erase_bar() {
    if (bar_is_shown_) write_to_error("\r\033[K");
    bar_is_shown_ = false;
  }

  std::mutex mutex_;
  bool on_terminal_ = error_is_terminal() && terminal_setting("TERM") != "dumb";
  bool in_colour_ = on_terminal_ && terminal_setting("NO_COLOR").empty();
  bool bar_is_shown_ = false;
  std::chrono::steady_clock::time_point last_drawn_;
};

}  // namespace

int run_program(std::vector<std::string> arguments) {
  prepare_process();
  TerminalReporter reporter;
  const auto failed = [&](const char* message, int status) {
    flush_stream(stdout);  // results so far stand before the message
    reporter.error(message);
    return status;
  };
  try {
    run_command_line(std::move(arguments), reporter);
    flush_output();
    return 0;
  } catch (const OutputClosed&) {
    return 0;
  } catch (const Error& error) {
    return failed(error.what(), error.code() == ErrorCode::Usage ? 2 : 1);
  } catch (const std::bad_alloc&) {
    return failed("out of memory; use a smaller model or input, or free some memory", 1);
  } catch (const std::exception& error) {
    return failed(error.what(), 1);
  }
}

}  // namespace textlite::cli
