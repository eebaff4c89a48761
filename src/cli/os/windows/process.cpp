// The streams pass by the C library, which would add carriage returns, and show UTF-8 in the console's code
// page.
#include "cli/process.h"

#include <cerrno>
#include <mutex>
#include <string>
#include <utility>

#include "device/base/os/windows/win32.h"

// After windows.h.
#include <psapi.h>

namespace textlite::cli {
namespace {

class StandardStream {
 public:
  explicit StandardStream(DWORD which) : handle_(GetStdHandle(which)) {
    DWORD mode = 0;
    is_console_ = GetConsoleMode(handle_, &mode);
    is_buffered_ = !is_console_ && which == STD_OUTPUT_HANDLE;
  }

  bool write(std::string_view text) {
    constexpr size_t kBufferBytes = 1 << 16;
    const std::lock_guard lock(mutex_);
    pending_ += text;
    return (is_buffered_ && pending_.size() < kBufferBytes) || send_pending();
  }

  bool flush() {
    const std::lock_guard lock(mutex_);
    return send_pending();
  }

 private:
  bool send_pending() {
    const std::string text = std::exchange(pending_, {});
    if (is_console_ ? send<wchar_t>(win32::to_utf16(text), WriteConsoleW) : send<char>(text, write_bytes))
      return true;
    const std::error_code error = win32::last_error();
    errno = error.category() == std::generic_category() ? error.value() : EIO;
    return false;
  }

  static BOOL write_bytes(HANDLE file, const void* bytes, DWORD count, DWORD* written, void* /*reserved*/) {
    return WriteFile(file, bytes, count, written, nullptr);
  }

  template <typename Unit, typename Write>
  bool send(std::basic_string_view<Unit> text, Write write_units) {
    for (DWORD written = 0; !text.empty(); text.remove_prefix(written)) {
      if (!write_units(handle_, text.data(), static_cast<DWORD>(text.size()), &written, nullptr))
        return false;
    }
    return true;
  }

  HANDLE handle_;
  bool is_console_;
  bool is_buffered_;
  std::mutex mutex_;
  std::string pending_;
};

StandardStream& standard_stream(std::FILE* stream) {
  static StandardStream output(STD_OUTPUT_HANDLE);
  static StandardStream error(STD_ERROR_HANDLE);
  return stream == stderr ? error : output;
}

/// On Ctrl-C. The default would run the libraries' clean-up beside threads that it has stopped midway, and
/// under Wine it reports success.
BOOL WINAPI end_at_once(DWORD /*event*/) { return TerminateProcess(GetCurrentProcess(), CONTROL_C_EXIT); }

}  // namespace

void prepare_process() {
  SetErrorMode(GetErrorMode() | SEM_FAILCRITICALERRORS);  // or a drive with no disk in it would open a dialog
  SetConsoleCtrlHandler(end_at_once, TRUE);
}

bool error_is_terminal() {
  HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(console, &mode) && SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

bool write_stream(std::FILE* stream, std::string_view text) { return standard_stream(stream).write(text); }
bool flush_stream(std::FILE* stream) { return standard_stream(stream).flush(); }

uint64_t peak_resident_bytes() {
  PROCESS_MEMORY_COUNTERS counters{};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return counters.PeakWorkingSetSize;
}

}  // namespace textlite::cli
