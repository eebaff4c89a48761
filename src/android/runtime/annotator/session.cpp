#include <tuple>

#include "android/runtime/annotator/annotator.h"
#include "android/runtime/annotator/chunker.h"
#include "android/runtime/annotator/classifier.h"
#include "android/runtime/rules/rules.h"
#include "device/base/utf8.h"

namespace textlite::android {
namespace {

/// A click on white space moves to the nearest other character on its left, if there is one.
Span snapped_left(const Text& text, Span click) {
  if (!is_white_space(text.code_points(click))) return click;
  for (Span before{click.start - 1, click.start}; before.start >= 0;
       before = {before.start - 1, before.start}) {
    if (!is_white_space(text.code_points(before))) return before;
  }
  return click;
}

void sort_by_start(std::vector<Entity>& entities) {
  std::ranges::stable_sort(entities, {}, [](const Entity& entity) { return entity.span.start; });
}

}  // namespace

struct AnnotatorSession::State {
  ThreadPool this_thread;
  std::unique_ptr<Executor> selection;
  std::unique_ptr<Executor> classification;
  std::unique_ptr<RuleSession> rules;
};

AnnotatorSession::AnnotatorSession(const Annotator& annotator, const DateContext& dates)
    : annotator_(annotator), state_(std::make_unique<State>()) {
  const auto executor_for = [&](const SpanNetwork& network) {
    return std::make_unique<Executor>(network.plan(), state_->this_thread);
  };
  if (annotator.chunker_) state_->selection = executor_for(annotator.chunker_->network());
  if (annotator.classifier_) state_->classification = executor_for(annotator.classifier_->network());
  if (annotator.rules_) state_->rules = std::make_unique<RuleSession>(*annotator.rules_, dates);
}

AnnotatorSession::~AnnotatorSession() = default;

void AnnotatorSession::set_reference_time(int64_t time_ms) {
  if (state_->rules) state_->rules->calendar.set_reference_time(time_ms);
}

std::vector<std::string_view> AnnotatorSession::abandoned_rules() const {
  return state_->rules ? state_->rules->matchers.abandoned() : std::vector<std::string_view>();
}

std::optional<Text> AnnotatorSession::begin(std::string_view utf8, Mode mode, std::optional<Span> span) {
  if (state_->rules) state_->rules->matchers.forgive();
  if (!annotator_.modes_.has(mode) || utf8::find_invalid(utf8) != std::string_view::npos) return std::nullopt;
  Text text(utf8);
  if (span && (span->empty() || !text.whole().contains(*span))) return std::nullopt;
  return text;
}

std::vector<Entity> AnnotatorSession::classified(const Text& text, const std::vector<Span>& tokens,
                                                 const std::vector<Span>& chunks) {
  const SpanClassifier& classifier = *annotator_.classifier_;
  TokenVectors vectors(classifier.network().features(), text);
  std::vector<Entity> entities;
  for (const Span chunk : chunks) {
    std::optional<Entity> entity;
    if (annotator_.network_modes_.has(Mode::Classify)) {
      entity = classifier.classify(text, tokens, chunk, vectors, *state_->classification);
    }
    entities.push_back(std::move(entity).value_or(Entity{chunk}));
  }
  return entities;
}

void AnnotatorSession::add_rule_matches(const Text& text, Mode mode, std::vector<Entity>& candidates) {
  if (annotator_.rules_) annotator_.rules_->find(text, mode, *state_->rules, candidates);
}

std::vector<Entity> AnnotatorSession::annotate(std::string_view utf8) {
  const std::optional<Text> text = begin(utf8, Mode::Annotate, std::nullopt);
  if (!text) return {};
  std::vector<Entity> entities;
  if (annotator_.network_modes_.has(Mode::Annotate)) {
    const Chunker& chunker = *annotator_.chunker_;
    const std::vector<Span> tokens = chunker.network().features().tokenizer().tokenize(*text);
    entities = classified(*text, tokens, chunker.chunk_all(*text, tokens, *state_->selection));
    std::erase_if(entities, [](const Entity& entity) { return entity.label == kOther; });
  }
  add_rule_matches(*text, Mode::Annotate, entities);
  std::ranges::stable_sort(entities, {}, [](const Entity& entity) {
    return std::tuple(entity.span.start, entity.span.end, entity.label);
  });
  entities = annotator_.resolve_conflicts(std::move(entities));
  std::erase_if(entities, [&](const Entity& entity) {
    return entity.label == kOther || annotator_.hides(Mode::Annotate, entity.label);
  });
  sort_by_start(entities);
  return entities;
}

Span AnnotatorSession::select(std::string_view utf8, Span click) {
  const std::optional<Text> text = begin(utf8, Mode::Select, click);
  if (!text) return click;
  const Span snapped = annotator_.snaps_white_space_ ? snapped_left(*text, click) : click;
  std::vector<Entity> candidates;
  if (annotator_.network_modes_.has(Mode::Select)) {
    const Chunker& chunker = *annotator_.chunker_;
    const std::vector<Span> tokens = chunker.network().features().tokenizer().tokenize(*text);
    const std::optional<int32_t> clicked = chunker.clicked_token(tokens, snapped);
    if (!clicked) return click;
    candidates = classified(*text, tokens, chunker.chunk_around(*text, tokens, *clicked, *state_->selection));
    for (Entity& chunk : candidates) {
      // Its label still ranks it, but hides it only if the model asks for that.
      if (!annotator_.hides_selected_chunks_ && chunk.label != kOther) chunk.label = {};
    }
  }
  add_rule_matches(*text, Mode::Select, candidates);
  sort_by_start(candidates);
  for (const Entity& entity : annotator_.resolve_conflicts(std::move(candidates))) {
    if (entity.span.contains(click) && entity.span.overlaps(snapped)) {
      return annotator_.hides(Mode::Select, entity.label) ? click : entity.span;
    }
  }
  return click;
}

std::optional<Entity> AnnotatorSession::classify(std::string_view utf8, Span selection) {
  const std::optional<Text> text = begin(utf8, Mode::Classify, selection);
  if (!text) return std::nullopt;
  std::vector<Entity> candidates;
  const Text selected(text->utf8(selection));
  add_rule_matches(selected, Mode::Classify, candidates);
  std::erase_if(candidates, [&](const Entity& entity) { return entity.span != selected.whole(); });
  for (Entity& entity : candidates) entity.span = selection;

  if (annotator_.network_modes_.has(Mode::Classify)) {
    const SpanClassifier& classifier = *annotator_.classifier_;
    const SpanFeatures& features = classifier.network().features();
    TokenVectors vectors(features, *text);
    std::optional<Entity> entity = classifier.classify(*text, features.tokenizer().tokenize(*text), selection,
                                                       vectors, *state_->classification);
    if (!entity) return std::nullopt;
    candidates.push_back(std::move(*entity));
  }
  candidates = annotator_.resolve_conflicts(std::move(candidates));
  if (candidates.empty() || annotator_.hides(Mode::Classify, candidates[0].label)) return Entity{selection};
  return std::move(candidates[0]);
}

}  // namespace textlite::android
