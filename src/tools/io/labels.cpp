#include "tools/io/labels.h"

#include <utf8proc.h>

#include <cstdlib>
#include <memory>

#include "device/base/utf8.h"
#include "device/tasks/text_spans.h"
#include "tools/io/text.h"

namespace textlite::io {
namespace {

/// Composed, and with the other `options` of utf8proc.
std::string normalized(std::string text, int options) {
  constexpr size_t kLongestLabel = 1024;  // sorting a run of accents takes quadratic time
  if (text.size() > kLongestLabel) return text;
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &mapped,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
  if (size >= 0) text.assign(reinterpret_cast<const char*>(mapped), size);
  return text;
}

/// The joiners stay: they shape emoji and Persian words.
bool is_invisible(char32_t code) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(code)) == UTF8PROC_CATEGORY_CF && code != 0x200C &&
         code != 0x200D;
}

}  // namespace

std::string clean_label(std::string_view written) {
  std::string label;
  bool is_ascii = true;
  for (size_t position = 0; position < written.size();) {
    const char32_t code = utf8::next(written, position);
    is_ascii &= code < 0x80;
    if (is_white_space(code)) {
      if (!label.empty() && label.back() != ' ') label += ' ';
    } else if (!is_invisible(code)) {
      utf8::append(label, code);
    }
  }
  if (label.ends_with(' ')) label.pop_back();
  return is_ascii ? label : normalized(label, 0);
}

std::string label_key(std::string_view label) {
  if (label.starts_with(kFastTextPrefix)) label.remove_prefix(kFastTextPrefix.size());
  std::string key = utf8::fold_case(normalized(clean_label(label), UTF8PROC_COMPAT | UTF8PROC_IGNORE));
  if (key.size() > 1 && key.find('.') == key.size() - 1) key.pop_back();  // typed as a sentence
  return key;
}

std::vector<std::string> split_fasttext_labels(std::string_view text) {
  if (!text.starts_with(kFastTextPrefix)) return {};
  std::vector<std::string> labels = split(text, kFastTextPrefix);
  for (std::string& label : labels) {
    label.erase(label.find_last_not_of(" ,;|") + 1);
    if (label.find_first_of(" \t") != std::string::npos) return {};
  }
  std::erase(labels, "");
  return labels;
}

bool is_missing_value(std::string_view label) {
  // "None" is not among them: it is a usual name for a class.
  return is_one_of(label, {"NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "nan", "NaN", "NULL", "null", "(null)",
                           "\\N", "#VALUE!", "#REF!", "#NAME?", "#DIV/0!", "#NULL!", "#NUM!"});
}

}  // namespace textlite::io
