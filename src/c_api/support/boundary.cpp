#include "c_api/support/boundary.h"

#include <new>

#include "device/base/utf8.h"

namespace textlite::c_api {
namespace {

int32_t public_code(ErrorCode code) {
  switch (code) {
    case ErrorCode::BadInput:
    case ErrorCode::Usage:
      return TEXTLITE_BAD_INPUT;
    case ErrorCode::Damaged:
      return TEXTLITE_DAMAGED;
    case ErrorCode::Unsupported:
      return TEXTLITE_UNSUPPORTED;
    case ErrorCode::TooLarge:
      return TEXTLITE_TOO_LARGE;
    case ErrorCode::Io:
      return TEXTLITE_IO;
    case ErrorCode::CheckFailed:
      break;
  }
  return TEXTLITE_INTERNAL;
}

/// Throws if memory runs out, in `action` or in reporting its failure.
textlite_error* error_from(FunctionRef<void()> action) {
  try {
    action();
    return nullptr;
  } catch (const Error& error) {
    return new textlite_error{public_code(error.code()), as_valid_utf8(error.what())};
  } catch (const WrongTask& error) {
    return new textlite_error{TEXTLITE_WRONG_TASK, error.what()};
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::length_error&) {
    throw;
  } catch (const std::exception& error) {
    return new textlite_error{TEXTLITE_INTERNAL,
                              fmt::format("textlite failed ({}); please report it", error.what())};
  } catch (...) {
    return new textlite_error{TEXTLITE_INTERNAL, "textlite failed; please report it"};
  }
}

}  // namespace

textlite_error* guard(FunctionRef<void()> action) noexcept {
  try {
    return error_from(action);
  } catch (...) {
    static textlite_error no_memory{TEXTLITE_NO_MEMORY, "out of memory"};  // short enough not to allocate
    return &no_memory;
  }
}

void require_pointer(const void* pointer, std::string_view name) {
  if (pointer == nullptr) fail(ErrorCode::BadInput, "{} must not be NULL", name);
}

std::string as_valid_utf8(std::string_view text) {
  std::string valid;
  for (size_t position = 0; position < text.size();) utf8::append(valid, utf8::next(text, position));
  return valid;
}

}  // namespace textlite::c_api
