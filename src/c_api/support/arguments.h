#pragma once

#include <textlite/textlite.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "c_api/support/result.h"
#include "device/base/bytes.h"
#include "device/tasks/prediction.h"

// Reading what a caller passes. Each function throws ErrorCode::BadInput for what cannot be right.

namespace textlite::c_api {

template <typename T>
std::span<T> array_of(T* items, size_t count, std::string_view name) {
  if (count > 0) require_pointer(items, name);
  return {items, count};
}

void copy_sized(const void* items, size_t index, void* copy, size_t known_size, std::string_view name);

/// One of an array of structs that start with their size, from a caller built with any version of the header.
template <typename T>
T read_sized(const T* items, size_t index, std::string_view name) {
  T copy{};
  copy_sized(items, index, &copy, sizeof copy, name);
  return copy;
}

template <typename T>
T read_options(const T* options) {
  return options == nullptr ? T{} : read_sized(options, 0, "options");
}

/// Also refuses flags outside `known_flags`.
textlite_load_options read_load_options(const textlite_load_options* options, uint32_t known_flags);

PredictOptions predict_options(const textlite_options& options);
/// For ranking languages, where 0 is all.
size_t language_count(const textlite_options& options);
std::vector<std::string> split_languages(std::string_view list);

/// Empty for null.
inline std::string_view string_of(const char* string) { return string == nullptr ? "" : string; }

std::string_view bytes_of(textlite_text text);
/// Also checks that it is UTF-8.
std::string_view utf8_of(textlite_text text, std::string_view name);
/// What `textlite_convert_offsets` does, for valid UTF-8.
void convert_offsets(std::string_view text, int32_t from_unit, int32_t to_unit, std::span<size_t> offsets);

/// "input 3", or nothing for the only one.
std::string place_of(size_t index, size_t count);
/// Calls `action` with each index. An error names its input.
void for_each_input(size_t count, FunctionRef<void(size_t)> action);

Bytes bytes_in_memory(const void* data, size_t size, uint32_t flags);
Bytes bytes_at_descriptor(int descriptor, int64_t offset, int64_t length);

/// For the functions that read a list by index.
template <typename T>
const T* item_at(const std::vector<T>& items, size_t index) {
  return index < items.size() ? &items[index] : nullptr;
}

inline const char* string_at(const std::vector<std::string>& strings, size_t index) {
  return index < strings.size() ? strings[index].c_str() : nullptr;
}

}  // namespace textlite::c_api
