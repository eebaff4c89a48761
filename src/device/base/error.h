#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

namespace textlite {

enum class ErrorCode {
  BadInput,     // the caller's text, data or arguments are wrong
  Damaged,      // a model or checkpoint file breaks its format
  Unsupported,  // valid, but beyond what textlite implements
  TooLarge,     // past a documented limit
  Io,           // the disk or the network failed
  CheckFailed,  // a result is not accurate enough to keep
  Usage,        // the command line makes no sense (exit status 2)
};

/// The one exception type. Its message is for people: it names the file, the place and the cure.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

[[noreturn]] void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments);

template <typename... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... arguments) {
  throw_error(code, format, fmt::make_format_args(arguments...));
}

/// Runs `action`, and puts "`context`: " before the message of an Error that it throws.
template <typename Action>
decltype(auto) in_context(std::string_view context, Action&& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", context, error.what());
  }
}

}  // namespace textlite
