// The functions that need no model: reading errors and results, and converting offsets.

#include "c_api/support/arguments.h"
#include "c_api/support/result.h"
#include "device/base/os.h"

namespace api = textlite::c_api;

namespace {

const api::Items* items_of(const textlite_result* result, size_t input) {
  return result ? api::item_at(result->inputs, input) : nullptr;
}

template <typename T>
const T* item_of(const textlite_result* result, size_t input, std::vector<T> api::Items::*list,
                 size_t index) {
  const api::Items* items = items_of(result, input);
  return items ? api::item_at(items->*list, index) : nullptr;
}

}  // namespace

const char* textlite_version() { return TEXTLITE_VERSION; }

bool textlite_request_amx() { return textlite::request_amx(); }

int32_t textlite_error_code(const textlite_error* error) { return error ? error->code : TEXTLITE_OK; }

const char* textlite_error_message(const textlite_error* error) {
  return error ? error->message.c_str() : "";
}

void textlite_error_free(textlite_error* error) {
  if (textlite_error_code(error) != TEXTLITE_NO_MEMORY) delete error;
}

textlite_error* textlite_convert_offsets(textlite_text text, int32_t from_unit, int32_t to_unit,
                                         size_t* offsets, size_t count) {
  return api::guard([&] {
    api::convert_offsets(api::utf8_of(text, "the text"), from_unit, to_unit,
                         api::array_of(offsets, count, "offsets"));
  });
}

size_t textlite_result_count(const textlite_result* result, size_t input) {
  const api::Items* items = items_of(result, input);
  if (items == nullptr) return 0;
  return items->labels.size() + (items->is_split ? 0 : items->spans.size()) + items->tokens.size() +
         items->embedding.size() + items->tensors.size() + items->hits.size();
}

bool textlite_result_truncated(const textlite_result* result, size_t input) {
  const api::Items* items = items_of(result, input);
  return items != nullptr && items->truncated;
}

const textlite_label* textlite_result_label(const textlite_result* result, size_t input, size_t index) {
  return item_of(result, input, &api::Items::labels, index);
}

const textlite_span* textlite_result_span(const textlite_result* result, size_t input, size_t index) {
  return item_of(result, input, &api::Items::spans, index);
}

const textlite_token* textlite_result_token(const textlite_result* result, size_t input, size_t index) {
  return item_of(result, input, &api::Items::tokens, index);
}

const textlite_span* textlite_result_evidence(const textlite_result* result, size_t input, size_t index) {
  return item_of(result, input, &api::Items::evidence, index);
}

const float* textlite_result_embedding(const textlite_result* result, size_t input) {
  return item_of(result, input, &api::Items::embedding, 0);
}

const textlite_tensor* textlite_result_tensor(const textlite_result* result, size_t index) {
  return item_of(result, 0, &api::Items::tensors, index);
}

void textlite_result_free(textlite_result* result) { delete result; }
