#pragma once

#include <textlite/search.h>
#include <textlite/textlite.h>

#include <forward_list>
#include <memory>
#include <string>
#include <vector>

#include "device/base/bytes.h"
#include "device/base/error.h"
#include "device/base/function_ref.h"
#include "device/tasks/prediction.h"

// What the API hands back: errors, which exceptions become, and results. Each library has its own copy of
// support/, and they share only the layout of these two.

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

/// Owns what the pointers in public structs lead to.
class Keeper {
 public:
  const char* string(std::string_view text);

  template <typename T>
  const T* array(std::vector<T> values) {
    if (values.empty()) return nullptr;
    return arrays_.emplace_front(Bytes::own(std::move(values))).template as<T>().data();
  }

 private:
  std::forward_list<std::string> strings_;
  std::forward_list<Bytes> arrays_;
};

/// The answer to one input. At most one of its lists has items, but for what stands beside labels.
struct Items {
  std::vector<textlite_label> labels;
  std::vector<textlite_span> spans;
  std::vector<textlite_token> tokens;
  std::vector<float> embedding;
  std::vector<textlite_tensor> tensors;
  std::vector<textlite_span> evidence;
  std::vector<textlite_hit> hits;
  bool truncated = false;
  /// The spans are a text's parts by language, and are not counted.
  bool is_split = false;
};

}  // namespace textlite::c_api

struct textlite_error {
  int32_t code;
  std::string message;
};

struct textlite_result {
  std::vector<textlite::c_api::Items> inputs;
  textlite::c_api::Keeper kept;
  /// A saved index.
  textlite::Bytes file;

  /// These add to the last input.
  void add_labels(const std::vector<textlite::ScoredLabel>& labels, int32_t group = 0);
  textlite_span& add_span(std::string_view label, std::string_view text, size_t start, float score);
  /// Starts a new input, with the languages that reach the threshold of `options`.
  void add_languages(std::vector<textlite::ScoredLabel> languages, const textlite_options& options);
};
