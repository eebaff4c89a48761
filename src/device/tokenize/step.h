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

/// A regular expression in RE2's syntax.
class Pattern {
 public:
  Pattern() = default;
  /// Throws ErrorCode::BadInput with RE2's reason.
  explicit Pattern(const std::string& expression);

  /// Visits the matches from left to right, empty ones included.
  void for_each_match(std::string_view text, RangeVisitor visit) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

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
  void for_each_match(std::string_view text, RangeVisitor visit) const;
  void replace_matches(AlignedView text, AlignedText& out) const;
  Trie listed() const { return {listed_units_, 1}; }

  TokenizerStep step_;
  Pattern pattern_;
  /// The strings in `step_.replacement`, for the kinds where that is a list.
  std::vector<uint32_t> listed_units_;
};

/// Steps that all rewrite, one after another.
class Rewriter {
 public:
  explicit Rewriter(std::vector<TokenizerStep> steps);

  bool empty() const { return steps_.empty(); }
  /// The result is `text`, or lies in one of the two buffers. `text` must lie in neither.
  AlignedView apply(AlignedView text, AlignedText& first_buffer, AlignedText& second_buffer) const;
  std::string apply(std::string_view text) const;

 private:
  std::vector<Step> steps_;
};

}  // namespace textlite::tokenize
