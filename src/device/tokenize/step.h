#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "device/base/function_ref.h"
#include "device/tokenize/aligned_text.h"
#include "device/tokenize/spec.h"
#include "device/tokenize/trie.h"

namespace re2 {
class RE2;
}

namespace textlite::tokenize {

/// Takes the start and the end of a stretch of text.
using RangeVisitor = FunctionRef<void(size_t begin, size_t end)>;

/// A TokenizerStep that is ready to run.
class Step {
 public:
  /// Throws if the step's arguments are unusable.
  explicit Step(TokenizerStep description);

  bool splits() const { return step_.kind >= StepKind::SplitBert; }

  /// Appends the rewritten text, which is not empty, to `out`.
  void rewrite(AlignedView text, AlignedText& out) const;
  /// Visits each word, in order.
  void split(std::string_view text, RangeVisitor visit) const;

 private:
  /// Visits the matches of the literal or the pattern from left to right, empty ones included.
  void for_each_match(std::string_view text, RangeVisitor visit) const;
  Trie listed() const { return {listed_units_, 1}; }

  TokenizerStep step_;
  /// For the kinds that take a regular expression.
  std::shared_ptr<const re2::RE2> pattern_;
  /// The strings in `step_.replacement`, for the kinds where that is a list.
  std::vector<uint32_t> listed_units_;
};

/// Steps that all rewrite, one after another.
class Rewriter {
 public:
  explicit Rewriter(std::vector<TokenizerStep> steps);

  /// The result is `text`, or lies in one of the two buffers. `text` must lie in neither.
  AlignedView apply(AlignedView text, AlignedText& first_buffer, AlignedText& second_buffer) const;
  std::string apply(std::string_view text) const;

 private:
  std::vector<Step> steps_;
};

// The text preparation of the Moses translation toolkit, as XLM and FlauBERT use it. `language` is "fr"
// for French, and anything else reads as English.

/// Brings punctuation and the spaces around it to one form, and drops what does not print.
void normalize_as_moses(AlignedView text, std::string_view language, AlignedText& out);

/// `abbreviations` keep their period. One that is listed with a final '#' keeps it only before a number.
void split_as_moses(std::string_view text, std::string_view language, const Trie& abbreviations,
                    RangeVisitor visit);

}  // namespace textlite::tokenize
