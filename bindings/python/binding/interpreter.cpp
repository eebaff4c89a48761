#include "binding/interpreter.h"

#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "device/base/error.h"

namespace textlite::python {
namespace {

/// Asking for the GIL takes 5 ms while another thread holds it.
constexpr std::chrono::milliseconds kPollInterval{100};
/// A job that ends sooner shows no progress.
constexpr std::chrono::seconds kQuietStart{2};
constexpr std::chrono::milliseconds kProgressInterval{500};

nb::object errors_function(const char* name) { return nb::module_::import_("textlite._errors").attr(name); }

/// As the interpreter exits, Python before 3.14 ends a daemon thread that asks for the GIL by unwinding it,
/// which aborts the process at the first `noexcept`. This parks the thread instead, as later versions do.
NB_NOINLINE void take_gil(PyThreadState* state) {
  struct Parking {
    bool is_needed = true;
    ~Parking() {
      while (is_needed) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } parking;
  PyEval_RestoreThread(state);
  parking.is_needed = false;
}

/// Lives while the GIL is released. Only the thread that made it enters Python; others leave messages.
class ReleasedGil final : public Reporter {
 public:
  ~ReleasedGil() override {
    if (state_ != nullptr) take_gil(state_);
  }

  void note(std::string_view message) override { send("note", message); }
  void warn(std::string_view message) override { send("warn", message); }
  void progress(std::string_view step, uint64_t done, uint64_t total) override {
    if (!is_caller()) return;
    const auto now = std::chrono::steady_clock::now();
    const bool is_over = total != 0 && done >= total;
    if (is_over || total == 0 || now < next_progress_) {
      if (is_over && std::exchange(shows_progress_, false)) send("progress", "");
      return poll();
    }
    next_progress_ = now + kProgressInterval;
    shows_progress_ = true;
    send("progress", fmt::format("{} ({}%)", step, 100 * done / total));
  }

  void poll() override {
    if (is_caller() && std::chrono::steady_clock::now() - last_visit_ >= kPollInterval) visit_python();
  }

  /// Returns, or throws, with the GIL.
  void enter_python() {
    take_gil(std::exchange(state_, nullptr));
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    for (const auto& [function, message] : take_messages()) errors_function(function)(to_str(message));
  }

 private:
  using Messages = std::vector<std::pair<const char*, std::string>>;

  bool is_caller() const { return std::this_thread::get_id() == caller_; }

  void send(const char* function, std::string_view message) {
    {
      const std::lock_guard lock(mutex_);
      messages_.emplace_back(function, message);
    }
    if (is_caller()) visit_python();
  }

  Messages take_messages() {
    const std::lock_guard lock(mutex_);
    return std::exchange(messages_, {});
  }

  void visit_python() {
    try {
      enter_python();
    } catch (...) {
      state_ = PyEval_SaveThread();
      throw;
    }
    state_ = PyEval_SaveThread();
    last_visit_ = std::chrono::steady_clock::now();
  }

  PyThreadState* state_ = PyEval_SaveThread();
  std::thread::id caller_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_visit_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point next_progress_ = last_visit_ + kQuietStart;
  bool shows_progress_ = false;
  std::mutex mutex_;
  Messages messages_;
};

const char* exception_name(ErrorCode code) {
  static const std::map<ErrorCode, const char*> kNames = {{ErrorCode::Damaged, "DamagedError"},
                                                          {ErrorCode::Unsupported, "UnsupportedError"},
                                                          {ErrorCode::TooLarge, "TooLargeError"},
                                                          {ErrorCode::Io, "IoError"},
                                                          {ErrorCode::CheckFailed, "CheckFailedError"}};
  return kNames.contains(code) ? kNames.at(code) : "InputError";
}

}  // namespace

void run_without_gil(FunctionRef<void(Reporter&)> action) {
  ReleasedGil released;
  action(released);
  released.enter_python();
}

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      const nb::object exception = errors_function("exception_for")(
          errors_function(exception_name(error.code())), to_str(error.what()));
      PyErr_SetObject(exception.type().ptr(), exception.ptr());
    }
  });
}

nb::str to_str(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

}  // namespace textlite::python
