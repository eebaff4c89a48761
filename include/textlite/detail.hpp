// Conversions between the C API and its C++ wrapper. Nothing here is part of the API.
#ifndef TEXTLITE_DETAIL_HPP
#define TEXTLITE_DETAIL_HPP

#include <memory>
#include <textlite/values.hpp>

namespace textlite {
inline namespace v1 {
namespace detail {

using Result = std::unique_ptr<textlite_result, void (*)(textlite_result*)>;

inline void check(textlite_error* error) {
  const std::unique_ptr<textlite_error, void (*)(textlite_error*)> owner(error, textlite_error_free);
  if (error != nullptr) throw Error(textlite_error_code(error), textlite_error_message(error));
}

template <typename First, typename Second>
size_t same_size(const First& first, const Second& second) {
  if (first.size() != second.size()) throw Error(TEXTLITE_BAD_INPUT, "the lists must be equally long");
  return first.size();
}

template <typename T>
T only(std::vector<T> items) {
  return std::move(items[0]);
}

inline textlite_text text_of(std::string_view text) { return {text.data(), text.size()}; }

/// All zeros but for `size`.
template <typename Struct>
Struct sized() {
  Struct value{};
  value.size = sizeof value;
  return value;
}

inline textlite_options to_c(const Options& options) {
  auto given = sized<textlite_options>();
  given.top_k = options.top_k;
  given.threshold = options.threshold;
  given.prompt = options.prompt ? options.prompt->c_str() : nullptr;
  given.languages = options.languages.c_str();
  if (options.always_answer) given.flags |= TEXTLITE_ALWAYS_ANSWER;
  if (options.explain) given.flags |= TEXTLITE_EXPLAIN;
  if (options.multi_label) given.flags |= TEXTLITE_MULTI_LABEL;
  if (options.spans) given.flags |= TEXTLITE_SPANS;
  given.choice_template = options.choice_template ? options.choice_template->c_str() : nullptr;
  return given;
}

inline std::vector<textlite_image> to_c(const std::vector<Image>& images) {
  std::vector<textlite_image> given;
  given.reserve(images.size());
  for (const auto& [pixels, width, height, format, row_bytes] : images) {
    given.push_back({sizeof(textlite_image), pixels, width, height, format, row_bytes});
  }
  return given;
}

/// The result borrows from `strings` too.
inline std::vector<textlite_tensor> to_c(const std::vector<Tensor>& tensors, std::vector<Texts>& strings) {
  std::vector<textlite_tensor> given(tensors.size(), sized<textlite_tensor>());
  strings.reserve(tensors.size());
  for (size_t index = 0; index < tensors.size(); ++index) {
    const Tensor& tensor = tensors[index];
    const Texts& texts = strings.emplace_back(tensor.strings);
    const bool is_string = tensor.type == TEXTLITE_STRING;
    given[index].name = tensor.name.c_str();
    given[index].type = tensor.type;
    given[index].rank = static_cast<int32_t>(tensor.shape.size());
    given[index].shape = tensor.shape.data();
    given[index].data = is_string ? static_cast<const void*>(texts.data()) : tensor.bytes.data();
    given[index].bytes = is_string ? texts.size() * sizeof(textlite_text) : tensor.bytes.size();
  }
  return given;
}

inline std::string from_c(const char* string) { return string != nullptr ? string : ""; }

inline Label from_c(const textlite_label* label) {
  return {label->label, label->score, label->index, label->group};
}

inline Span from_c(const textlite_span* span) {
  return {span->label,       {span->text, span->text_length},
          span->start,       span->end,
          span->score,       span->priority,
          span->granularity, {span->times, span->times + span->time_count}};
}

inline Token from_c(const textlite_token* token) {
  return {token->token, token->id, token->type_id, token->sequence, token->start, token->end};
}

inline Tensor from_c(const textlite_tensor* given) {
  Tensor tensor{given->name,  given->type,      {given->shape, given->shape + given->rank}, {}, {},
                given->scale, given->zero_point};
  if (given->type == TEXTLITE_STRING) {
    const auto* texts = static_cast<const textlite_text*>(given->data);
    for (size_t index = 0; index < given->bytes / sizeof *texts; ++index) {
      tensor.strings.emplace_back(texts[index].data, texts[index].length);
    }
  } else {
    const auto* bytes = static_cast<const uint8_t*>(given->data);
    tensor.bytes.assign(bytes, bytes + given->bytes);
  }
  return tensor;
}

/// What `read` gives for each index, until that is null.
template <typename Item, typename Read, typename... Arguments>
std::vector<Item> list_of(Read read, Arguments... arguments) {
  std::vector<Item> items;
  while (const auto* item = read(arguments..., items.size())) items.push_back(from_c(item));
  return items;
}

template <typename Item>
std::vector<Item> items_of(const textlite_result* result, size_t input) {
  if constexpr (std::is_same_v<Item, Label>) {
    return list_of<Item>(textlite_result_label, result, input);
  } else if constexpr (std::is_same_v<Item, Span>) {
    return list_of<Item>(textlite_result_span, result, input);
  } else if constexpr (std::is_same_v<Item, Token>) {
    return list_of<Item>(textlite_result_token, result, input);
  } else {
    const float* numbers = textlite_result_embedding(result, input);
    return {numbers, numbers + textlite_result_count(result, input)};
  }
}

template <typename Item>
std::vector<List<Item>> lists_of(const Result& result, size_t count) {
  std::vector<List<Item>> lists;
  lists.reserve(count);
  for (size_t input = 0; input < count; ++input) {
    lists.push_back({items_of<Item>(result.get(), input), textlite_result_truncated(result.get(), input)});
    if constexpr (std::is_same_v<Item, Label>) {
      for (Span& word : list_of<Span>(textlite_result_evidence, result.get(), input))
        lists.back().evidence.push_back({std::move(word.text), word.start, word.end, word.score});
      lists.back().spans = items_of<Span>(result.get(), input);
    }
  }
  return lists;
}

template <typename Function, typename... Arguments>
Result result_of(Function function, Arguments... arguments) {
  textlite_result* result = nullptr;
  check(function(arguments..., &result));
  return {result, textlite_result_free};
}

template <typename Handle, typename Function, typename... Arguments>
Handle* loaded(Function function, const LoadOptions& options, Arguments... arguments) {
  auto given = sized<textlite_load_options>();
  given.signature = options.signature.c_str();
  given.threads = options.threads;
  given.flags = options.flags;
  Handle* handle = nullptr;
  check(function(arguments..., &given, &handle));
  return handle;
}

}  // namespace detail
}  // namespace v1
}  // namespace textlite

#endif
