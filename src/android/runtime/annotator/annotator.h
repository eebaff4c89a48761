#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "android/runtime/annotator/text.h"
#include "device/base/bytes.h"
#include "device/runtime/executor.h"

namespace textlite::android {

class BucketTable;
class Chunker;
class SpanClassifier;
class Rules;
struct RuleSession;

enum class UseRules { No, Yes };

/// Android's textclassifier.*.model, read in place. Immutable: threads may share it, each with its own
/// AnnotatorSession.
class Annotator {
 public:
  /// Checks everything that it will use, and throws for a file that is damaged or needs what is not
  /// implemented.
  explicit Annotator(const Bytes& file, UseRules use_rules = UseRules::Yes);
  ~Annotator();

  /// Each is null where the model has none.
  const BucketTable* table() const { return table_.get(); }
  const Chunker* chunker() const { return chunker_.get(); }
  const SpanClassifier* classifier() const { return classifier_.get(); }
  const Rules* rules() const { return rules_.get(); }

 private:
  friend class AnnotatorSession;

  bool hides(AnnotatorMode mode, std::string_view label) const;
  /// Keeps the best of those that overlap. Of equals, the earlier in the list wins.
  std::vector<AnnotatedSpan> resolve_conflicts(std::vector<AnnotatedSpan> candidates) const;

  Bytes file_;
  std::unique_ptr<const BucketTable> table_;
  std::unique_ptr<const Chunker> chunker_;
  std::unique_ptr<const SpanClassifier> classifier_;
  std::unique_ptr<const Rules> rules_;

  Modes modes_;
  Modes network_modes_;
  std::array<std::vector<std::string_view>, 3> hidden_labels_;  // sorted, for each mode
  float other_priority_ = 0;
  bool prefers_longest_ = false;
  bool snaps_white_space_ = false;
  bool hides_selected_chunks_ = false;
};

/// Asks an Annotator, which must outlive it. One thread at a time. As on Android, text that is not UTF-8, and
/// a span that is empty or outside the text, give no entity and leave a click as it is.
class AnnotatorSession {
 public:
  /// Throws ErrorCode::BadInput for a locale or a time zone that does not exist.
  explicit AnnotatorSession(const Annotator& annotator, const DateContext& dates = {});
  ~AnnotatorSession();

  /// Cheaper than a new session. Throws ErrorCode::BadInput for a time out of range.
  void set_reference_time(int64_t time_ms);

  /// Every entity, from left to right.
  std::vector<AnnotatedSpan> annotate(std::string_view text);
  /// What to select when the user taps on `click`.
  Span select(std::string_view text, Span click);
  /// What a selection is, which may be kOther.
  std::optional<AnnotatedSpan> classify(std::string_view text, Span selection);

  /// The labels of the rules that ran out of time in the last call, whose entities may be missing.
  std::vector<std::string_view> abandoned_rules() const;

 private:
  /// None if there is nothing to answer.
  std::optional<Text> begin(std::string_view utf8, AnnotatorMode mode, std::optional<Span> span);
  std::vector<AnnotatedSpan> classified(const Text& text, const std::vector<Span>& tokens,
                                        const std::vector<Span>& chunks);
  void add_rule_matches(const Text& text, AnnotatorMode mode, std::vector<AnnotatedSpan>& candidates);

  const Annotator& annotator_;
  ThreadPool this_thread_;
  std::optional<Executor> selection_;
  std::optional<Executor> classification_;
  std::unique_ptr<RuleSession> rules_;
};

}  // namespace textlite::android
