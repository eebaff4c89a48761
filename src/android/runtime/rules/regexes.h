#pragma once

#include <android_annotator_generated.h>

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "android/runtime/annotator/text.h"
#include "android/runtime/wire.h"
#include "device/base/function_ref.h"

struct URegularExpression;
struct z_stream_s;

namespace textlite::android {

/// Whether a rule's `uses` include smart text selection, the only one that is implemented.
inline bool serves_selection(uint32_t uses) { return (uses & 1) != 0; }

/// The value of digits in any script, unless there are none, or something else, or too many for 32 bits.
std::optional<int32_t> value_of_digits(std::u32string_view digits);

struct CloseRegex {
  void operator()(URegularExpression* regex) const;
};
using RegexHandle = std::unique_ptr<URegularExpression, CloseRegex>;

/// A pattern in ICU's dialect, compiled. Threads may share it; Matchers runs it.
struct Regex {
  RegexHandle compiled;
  /// Which of the model's patterns it is, and the label of its rule.
  size_t number = 0;
  std::string_view label;
  /// The whole match included.
  int32_t groups = 0;
};

/// Compiles a model's patterns. Compressed ones are slices of one zlib stream, so they must come in order.
class RegexReader {
 public:
  RegexReader();
  RegexReader(const RegexReader&) = delete;
  ~RegexReader();

  /// A rule has one of the two.
  Regex read(const flatbuffers::String* text, const wire::Compressed* compressed, std::string_view label);

 private:
  std::string inflated(const wire::Compressed& compressed);

  std::unique_ptr<z_stream_s> stream_;
  size_t count_ = 0;
  size_t total_bytes_ = 0;
};

class Match {
 public:
  Match(URegularExpression* matcher, const Text& text) : matcher_(matcher), text_(text) {}

  /// None for a group that took no part, or that the pattern lacks.
  std::optional<Span> group(int32_t number) const;

 private:
  URegularExpression* matcher_;
  const Text& text_;
};

/// Runs regexes, for one thread. A search has a time limit that grows with its text. A regex that passes it
/// is abandoned: it finds nothing more until `forgive`.
class Matchers {
 public:
  enum class Reach { Every, First, WholeText };

  /// `receive` may search with other regexes.
  void search(const Regex& regex, const Text& text, Reach reach, FunctionRef<void(const Match&)> receive);

  /// Their labels, each once.
  std::vector<std::string_view> abandoned() const;
  void forgive() { abandoned_.clear(); }

 private:
  URegularExpression* matcher_for(const Regex& regex);

  std::vector<RegexHandle> matchers_;
  std::vector<const Regex*> abandoned_;
};

}  // namespace textlite::android
