#pragma once

#include <textlite/textlite.h>

#include <forward_list>
#include <string>
#include <vector>

#include "device/base/bytes.h"
#include "device/tasks/prediction.h"

namespace textlite::c_api {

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

/// The answer to one input. At most one of its lists has items.
struct Items {
  std::vector<textlite_label> labels;
  std::vector<textlite_span> spans;
  std::vector<textlite_token> tokens;
  std::vector<float> embedding;
  std::vector<textlite_tensor> tensors;
  bool truncated = false;
};

}  // namespace textlite::c_api

struct textlite_result {
  std::vector<textlite::c_api::Items> inputs;
  textlite::c_api::Keeper kept;

  /// These add to the last input.
  void add_labels(const std::vector<textlite::ScoredLabel>& labels, int32_t group = 0);
  textlite_span& add_span(std::string_view label, std::string_view text, size_t start, float score);
  /// Starts a new input, with the languages that reach the threshold of `options`.
  void add_languages(std::vector<textlite::ScoredLabel> languages, const textlite_options& options);
};
