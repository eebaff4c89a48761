#pragma once

#include <textlite/textlite.h>

#include <memory>
#include <string>

#include "device/base/error.h"
#include "device/base/function_ref.h"

// Where exceptions become error objects. Each library has its own copy of support/, and they share only the
// layout of errors and results.

struct textlite_error {
  int32_t code;
  std::string message;
};

namespace textlite::c_api {

class WrongTask : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Null if `action` returns. An error with TEXTLITE_NO_MEMORY is static, and must not be deleted.
textlite_error* guard(FunctionRef<void()> action) noexcept;

/// Throws ErrorCode::BadInput for null.
void require_pointer(const void* pointer, std::string_view name);

/// Guards `make`, and hands what it made to the caller.
template <typename Object, typename Make>
textlite_error* hand_over(Object** place, const Make& make) noexcept {
  return guard([&] {
    require_pointer(place, "the last argument");
    *place = nullptr;
    *place = make().release();
  });
}

/// With U+FFFD for each invalid byte. Names in a damaged file may hold any, and some callers crash on them.
std::string as_valid_utf8(std::string_view text);

}  // namespace textlite::c_api
