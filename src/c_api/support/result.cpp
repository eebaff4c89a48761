#include "c_api/support/result.h"

#include <new>

#include "device/base/utf8.h"

namespace textlite::c_api {
namespace {

int32_t public_code(ErrorCode code) {
  // In the order of ErrorCode.
  constexpr int32_t kCodes[] = {TEXTLITE_BAD_INPUT, TEXTLITE_DAMAGED, TEXTLITE_UNSUPPORTED,
                                TEXTLITE_TOO_LARGE, TEXTLITE_IO,      TEXTLITE_INTERNAL,
                                TEXTLITE_BAD_INPUT};
  static_assert(std::size(kCodes) == static_cast<size_t>(ErrorCode::Usage) + 1);
  return kCodes[static_cast<size_t>(code)];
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

const char* textlite::c_api::Keeper::string(std::string_view text) {
  return text.empty() ? "" : strings_.emplace_front(as_valid_utf8(text)).c_str();
}

void textlite_result::add_labels(const std::vector<textlite::ScoredLabel>& labels, int32_t group) {
  for (const auto& [index, label, score] : labels) {
    inputs.back().labels.push_back({kept.string(label), score, index, group});
  }
}

textlite_span& textlite_result::add_span(std::string_view label, std::string_view text, size_t start,
                                         float score) {
  return inputs.back().spans.emplace_back(textlite_span{.label = kept.string(label),
                                                        .text = kept.string(text),
                                                        .text_length = text.size(),
                                                        .start = start,
                                                        .end = start + text.size(),
                                                        .score = score,
                                                        .granularity = ""});
}

void textlite_result::add_languages(std::vector<textlite::ScoredLabel> languages,
                                    const textlite_options& options) {
  if (options.threshold != 0) {
    std::erase_if(languages, [&](const auto& language) { return language.score < options.threshold; });
  }
  inputs.emplace_back();
  add_labels(languages);
}
