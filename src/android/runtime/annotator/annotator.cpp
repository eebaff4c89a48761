#include "android/runtime/annotator/annotator.h"

#include <bit>
#include <tuple>

#include "android/runtime/annotator/chunker.h"
#include "android/runtime/annotator/classifier.h"
#include "android/runtime/rules/rules.h"
#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::android {
namespace {

template <typename Part, typename... Arguments>
std::unique_ptr<const Part> load_part(std::string_view name, const Arguments&... arguments) {
  return in_context(name, [&] { return std::make_unique<const Part>(arguments...); });
}

/// A click on white space moves to the nearest other character on its left, if there is one.
Span snapped_left(const Text& text, Span click) {
  if (!is_white_space(text.code_points(click))) return click;
  for (int32_t end = click.start; end > 0; --end) {
    if (!is_white_space(text.code_points({end - 1, end}))) return {end - 1, end};
  }
  return click;
}

void sort_by_start(std::vector<AnnotatedSpan>& entities) {
  std::ranges::stable_sort(entities, {}, [](const AnnotatedSpan& entity) { return entity.span.start; });
}

}  // namespace

Annotator::Annotator(const Bytes& file, UseRules use_rules) : file_(file.aligned(kWireAlignment)) {
  const auto& root = verified_root<wire::AnnotatorRoot>(file_.view(), kAnnotatorFile);
  const wire::Triggering& triggering = or_empty(root.triggering());
  modes_ = {root.modes()};
  network_modes_ = {root.triggering() != nullptr ? triggering.network_modes() & Modes::kAll : 0};
  other_priority_ = triggering.other_priority();
  prefers_longest_ = or_empty(root.conflicts()).prefers_longest();
  snaps_white_space_ = root.snaps_white_space();
  hides_selected_chunks_ = or_empty(root.selection()).hides_chunks();
  const wire::HiddenLabels& hidden = or_empty(root.hidden_labels());
  hidden_labels_ = {texts_of(hidden.from_annotate()), texts_of(hidden.from_classify()),
                    texts_of(hidden.from_select())};
  for (std::vector<std::string_view>& labels : hidden_labels_) std::ranges::sort(labels);

  if (network_modes_.bits != 0) {
    table_ = load_part<BucketTable>("the embedding table", file_, root);
    classifier_ = load_part<SpanClassifier>("the classification network", file_, root, *table_);
  }
  if (network_modes_.has(AnnotatorMode::Annotate) || network_modes_.has(AnnotatorMode::Select)) {
    chunker_ = load_part<Chunker>("the selection network", file_, root, *table_);
  }
  // Android compares this threshold with a score that is always 1.
  if (triggering.least_score() > 1) network_modes_.bits &= ~static_cast<int>(AnnotatorMode::Annotate);
  if (use_rules == UseRules::Yes) rules_ = std::make_unique<const Rules>(root);
}

Annotator::~Annotator() = default;

bool Annotator::hides(AnnotatorMode mode, std::string_view label) const {
  return std::ranges::binary_search(hidden_labels_[std::countr_zero(static_cast<unsigned>(mode))], label);
}

std::vector<AnnotatedSpan> Annotator::resolve_conflicts(std::vector<AnnotatedSpan> candidates) const {
  std::ranges::stable_sort(candidates, std::greater(), [&](const AnnotatedSpan& entity) {
    return std::pair(entity.label == kOther ? other_priority_ : entity.priority,
                     prefers_longest_ ? entity.span.size() : 0);
  });
  return without_overlaps(std::move(candidates));
}

AnnotatorSession::AnnotatorSession(const Annotator& annotator, const DateContext& dates)
    : annotator_(annotator) {
  if (annotator.chunker_) selection_.emplace(annotator.chunker_->network().plan(), this_thread_);
  if (annotator.classifier_) classification_.emplace(annotator.classifier_->network().plan(), this_thread_);
  if (annotator.rules_) rules_ = std::make_unique<RuleSession>(*annotator.rules_, dates);
}

AnnotatorSession::~AnnotatorSession() = default;

void AnnotatorSession::set_reference_time(int64_t time_ms) {
  if (rules_) rules_->calendar.set_reference_time(time_ms);
}

std::vector<std::string_view> AnnotatorSession::abandoned_rules() const {
  return rules_ ? rules_->matchers.abandoned() : std::vector<std::string_view>();
}

std::optional<Text> AnnotatorSession::begin(std::string_view utf8, AnnotatorMode mode,
                                            std::optional<Span> span) {
  if (rules_) rules_->matchers.forgive();
  if (!annotator_.modes_.has(mode) || utf8::find_invalid(utf8) != std::string_view::npos) return std::nullopt;
  Text text(utf8);
  if (span && (span->empty() || !text.whole().contains(*span))) return std::nullopt;
  return text;
}

std::vector<AnnotatedSpan> AnnotatorSession::classified(const Text& text, const std::vector<Span>& tokens,
                                                        const std::vector<Span>& chunks) {
  const SpanClassifier& classifier = *annotator_.classifier_;
  TokenVectors vectors(classifier.network().features(), text);
  std::vector<AnnotatedSpan> entities;
  for (const Span chunk : chunks) {
    std::optional<AnnotatedSpan> entity;
    if (annotator_.network_modes_.has(AnnotatorMode::Classify)) {
      entity = classifier.classify(text, tokens, chunk, vectors, classification_.value());
    }
    entities.push_back(std::move(entity).value_or(AnnotatedSpan{chunk}));
  }
  return entities;
}

void AnnotatorSession::add_rule_matches(const Text& text, AnnotatorMode mode,
                                        std::vector<AnnotatedSpan>& candidates) {
  if (annotator_.rules_) annotator_.rules_->find(text, mode, *rules_, candidates);
}

std::vector<AnnotatedSpan> AnnotatorSession::annotate(std::string_view utf8) {
  const std::optional<Text> text = begin(utf8, AnnotatorMode::Annotate, std::nullopt);
  if (!text) return {};
  std::vector<AnnotatedSpan> entities;
  if (annotator_.network_modes_.has(AnnotatorMode::Annotate)) {
    const Chunker& chunker = *annotator_.chunker_;
    const std::vector<Span> tokens = chunker.network().features().tokenizer().tokenize(*text);
    const Span all{0, static_cast<int32_t>(tokens.size())};
    entities = classified(*text, tokens, chunker.chunk(*text, tokens, all, selection_.value()));
    std::erase_if(entities, [](const AnnotatedSpan& entity) { return entity.label == kOther; });
  }
  add_rule_matches(*text, AnnotatorMode::Annotate, entities);
  std::ranges::stable_sort(entities, {}, [](const AnnotatedSpan& entity) {
    return std::tuple(entity.span.start, entity.span.end, entity.label);
  });
  entities = annotator_.resolve_conflicts(std::move(entities));
  std::erase_if(entities, [&](const AnnotatedSpan& entity) {
    return entity.label == kOther || annotator_.hides(AnnotatorMode::Annotate, entity.label);
  });
  sort_by_start(entities);
  return entities;
}

Span AnnotatorSession::select(std::string_view utf8, Span click) {
  const std::optional<Text> text = begin(utf8, AnnotatorMode::Select, click);
  if (!text) return click;
  const Span snapped = annotator_.snaps_white_space_ ? snapped_left(*text, click) : click;
  std::vector<AnnotatedSpan> candidates;
  if (annotator_.network_modes_.has(AnnotatorMode::Select)) {
    const Chunker& chunker = *annotator_.chunker_;
    const std::vector<Span> tokens = chunker.network().features().tokenizer().tokenize(*text);
    const std::optional<int32_t> clicked = chunker.clicked_token(tokens, snapped);
    if (!clicked) return click;
    candidates = classified(*text, tokens, chunker.chunk_around(*text, tokens, *clicked, selection_.value()));
    for (AnnotatedSpan& chunk : candidates) {
      // Its label still ranks it, but hides it only if the model asks for that.
      if (!annotator_.hides_selected_chunks_ && chunk.label != kOther) chunk.label = {};
    }
  }
  add_rule_matches(*text, AnnotatorMode::Select, candidates);
  sort_by_start(candidates);
  for (const AnnotatedSpan& entity : annotator_.resolve_conflicts(std::move(candidates))) {
    if (entity.span.contains(click) && entity.span.overlaps(snapped)) {
      return annotator_.hides(AnnotatorMode::Select, entity.label) ? click : entity.span;
    }
  }
  return click;
}

std::optional<AnnotatedSpan> AnnotatorSession::classify(std::string_view utf8, Span selection) {
  const std::optional<Text> text = begin(utf8, AnnotatorMode::Classify, selection);
  if (!text) return std::nullopt;
  std::vector<AnnotatedSpan> candidates;
  const Text selected(text->utf8(selection));
  add_rule_matches(selected, AnnotatorMode::Classify, candidates);
  std::erase_if(candidates, [&](const AnnotatedSpan& entity) { return entity.span != selected.whole(); });
  for (AnnotatedSpan& entity : candidates) entity.span = selection;

  if (annotator_.network_modes_.has(AnnotatorMode::Classify)) {
    const SpanClassifier& classifier = *annotator_.classifier_;
    const SpanFeatures& features = classifier.network().features();
    TokenVectors vectors(features, *text);
    std::optional<AnnotatedSpan> entity = classifier.classify(*text, features.tokenizer().tokenize(*text),
                                                              selection, vectors, classification_.value());
    if (!entity) return std::nullopt;
    candidates.push_back(std::move(*entity));
  }
  candidates = annotator_.resolve_conflicts(std::move(candidates));
  if (candidates.empty() || annotator_.hides(AnnotatorMode::Classify, candidates[0].label))
    return AnnotatedSpan{selection};
  return std::move(candidates[0]);
}

}  // namespace textlite::android
