#include "c_api/support/arguments.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "device/base/mapped_file.h"
#include "device/base/utf8.h"
#include "device/tasks/text_spans.h"

namespace textlite::c_api {
namespace {

/// Anything larger was never initialized.
constexpr size_t kLargestStruct = 1024;
/// What FlatBuffers and the kernels need of a file's start.
constexpr size_t kFileAlignment = 4;
constexpr size_t kDefaultLanguageCount = 5;

}  // namespace

void copy_sized(const void* items, size_t index, void* copy, size_t known_size, std::string_view name) {
  require_pointer(items, name);
  const size_t size = *static_cast<const size_t*>(items);
  if (size <= sizeof size || size > kLargestStruct || size % alignof(size_t) != 0) {
    fail(ErrorCode::BadInput, "{}: `size` is {}; set it to the sizeof the struct", name, size);
  }
  const uint8_t* item = static_cast<const uint8_t*>(items) + index * size;
  const size_t shared = std::min(size, known_size);
  std::memcpy(copy, item, shared);
  if (std::any_of(item + shared, item + size, [](uint8_t byte) { return byte != 0; })) {
    fail(ErrorCode::Unsupported, "{}: a field is from a newer textlite; update the library, or leave it 0",
         name);
  }
}

textlite_load_options read_load_options(const textlite_load_options* options, uint32_t known_flags) {
  const textlite_load_options read = read_options(options);
  if (const uint32_t unknown = read.flags & ~known_flags; unknown != 0) {
    fail(ErrorCode::Unsupported, "the flags {:#x} are for another kind of model, or from a newer textlite",
         unknown);
  }
  return read;
}

PredictOptions predict_options(const textlite_options& options) {
  if (options.top_k < TEXTLITE_ALL) {
    fail(ErrorCode::BadInput, "top_k is {}; give a number of labels, or TEXTLITE_ALL", options.top_k);
  }
  if (std::isnan(options.threshold)) fail(ErrorCode::BadInput, "the threshold is not a number");
  if ((options.flags &
       ~size_t{TEXTLITE_ALWAYS_ANSWER | TEXTLITE_EXPLAIN | TEXTLITE_MULTI_LABEL | TEXTLITE_SPANS}) != 0) {
    fail(ErrorCode::Unsupported, "the flags {:#x} are from a newer textlite; update the library",
         options.flags);
  }
  PredictOptions predict{.always_answer = (options.flags & TEXTLITE_ALWAYS_ANSWER) != 0,
                         .explain = (options.flags & TEXTLITE_EXPLAIN) != 0,
                         .multi_label = (options.flags & TEXTLITE_MULTI_LABEL) != 0};
  if (options.choice_template != nullptr)
    predict.choice_template = utf8_of(textlite_text_of(options.choice_template), "the template");
  if (options.top_k != 0) predict.top_k = std::max(options.top_k, 0);
  if (options.threshold != 0) predict.threshold = options.threshold;
  return predict;
}

size_t language_count(const textlite_options& options) {
  return predict_options(options).top_k.value_or(kDefaultLanguageCount);
}

std::vector<std::string> split_languages(std::string_view list) {
  std::vector<std::string> languages;
  for (size_t start = 0; start < list.size();) {
    const std::string_view part = list.substr(start, list.find(',', start) - start);
    if (const std::string_view code = trim_white_space(part); !code.empty()) languages.emplace_back(code);
    start += part.size() + 1;
  }
  return languages;
}

std::string_view bytes_of(textlite_text text) {
  if (text.length == 0) return "";
  require_pointer(text.data, "the data of a text with a length");
  return {text.data, text.length};
}

std::string_view utf8_of(textlite_text text, std::string_view name) {
  const std::string_view bytes = bytes_of(text);
  if (const size_t offset = utf8::find_invalid(bytes); offset != std::string_view::npos) {
    fail(ErrorCode::BadInput, "{} is not UTF-8 at offset {}; convert it first", name, offset);
  }
  return bytes;
}

std::string place_of(size_t index, size_t count) { return count > 1 ? fmt::format("input {}", index) : ""; }

void for_each_input(size_t count, FunctionRef<void(size_t)> action) {
  if (count == 1) return action(0);
  for (size_t index = 0; index < count; ++index) in_context(place_of(index, count), [&] { action(index); });
}

Bytes bytes_in_memory(const void* data, size_t size, uint32_t flags) {
  const Bytes borrowed(array_of(static_cast<const uint8_t*>(data), size, "data"), nullptr);
  return (flags & TEXTLITE_BORROW) != 0 ? borrowed.aligned(kFileAlignment) : Bytes::copy(borrowed.text());
}

Bytes bytes_at_descriptor(int descriptor, int64_t offset, int64_t length) {
  if (offset < 0 || length < TEXTLITE_ALL) {
    fail(ErrorCode::BadInput, "the offset {} and the length {} must not be negative", offset, length);
  }
  const auto wanted = length == TEXTLITE_ALL ? std::nullopt : std::optional<uint64_t>(length);
  return map_descriptor(descriptor, offset, wanted).aligned(kFileAlignment);
}

}  // namespace textlite::c_api
