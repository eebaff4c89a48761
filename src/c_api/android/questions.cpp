// What Android's models answer about a text.

#include <chrono>

#include "android/runtime/annotator/text.h"
#include "c_api/android/model.h"
#include "c_api/support/arguments.h"
#include "c_api/support/offsets.h"
#include "c_api/support/result.h"
#include "device/base/utf8.h"

namespace textlite::c_api {
namespace {

int64_t now_ms() {
  const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(since_1970).count();
}

using AskAnnotator = FunctionRef<void(android::AnnotatorSession&, textlite_result&)>;

textlite_error* ask_annotator(const textlite_android_model* model, const textlite_android_options* options,
                              textlite_result** place, AskAnnotator ask) {
  return hand_over(place, [&] {
    const android::Annotator& annotator = textlite_android_model::annotator_of(model);
    const textlite_android_options read = read_options(options);
    android::DateContext dates{.time_zone = std::string(string_of(read.time_zone))};
    if (read.locales != nullptr) dates.locales = read.locales;

    auto result = std::make_unique<textlite_result>();
    const auto make = [&] { return android::AnnotatorSession(annotator, dates); };
    model->sessions.lend(
        dates.locales + '\0' + dates.time_zone, make, [&](android::AnnotatorSession& session) {
          session.set_reference_time(read.reference_time_ms != 0 ? read.reference_time_ms : now_ms());
          ask(session, *result);
        });
    return result;
  });
}

/// Starts a new input. Android's spans count code points.
void add_entities(const android::AnnotatorSession& session, std::string_view text,
                  const std::vector<android::AnnotatedSpan>& entities, textlite_result& result) {
  std::vector<size_t> offsets;
  for (const android::AnnotatedSpan& entity : entities) {
    offsets.push_back(entity.span.start);
    offsets.push_back(entity.span.end);
  }
  convert_offsets(text, TEXTLITE_CODE_POINTS, TEXTLITE_BYTES, offsets);

  result.inputs.push_back({.truncated = !session.abandoned_rules().empty()});
  for (size_t index = 0; index < entities.size(); ++index) {
    const android::AnnotatedSpan& entity = entities[index];
    const size_t start = offsets[2 * index];
    textlite_span& span = result.add_span(entity.label, text.substr(start, offsets[2 * index + 1] - start),
                                          start, entity.score);
    span.priority = entity.priority;
    span.granularity = result.kept.string(name_of(entity.granularity));
    span.times = result.kept.array(entity.times);
    span.time_count = entity.times.size();
  }
}

/// Nothing where Android would not answer.
std::optional<android::Span> span_in_code_points(std::string_view text, size_t start, size_t end) {
  if (start >= end || end > text.size() || utf8::find_invalid(text) != std::string_view::npos)
    return std::nullopt;
  std::array<size_t, 2> offsets = {start, end};
  convert_offsets(text, TEXTLITE_BYTES, TEXTLITE_CODE_POINTS, offsets);
  return android::Span{static_cast<int32_t>(offsets[0]), static_cast<int32_t>(offsets[1])};
}

}  // namespace
}  // namespace textlite::c_api

namespace api = textlite::c_api;

textlite_error* textlite_android_identify_language(const textlite_android_model* model,
                                                   const textlite_text* texts, size_t count,
                                                   const textlite_options* options,
                                                   textlite_result** result) {
  using textlite::android::LanguageRanking;
  return api::hand_over(result, [&] {
    const auto& identifier = textlite_android_model::identifier_of(model);
    const auto inputs = api::array_of(texts, count, "texts");
    const textlite_options read = api::read_options(options);
    const size_t top_k = api::language_count(read);
    const std::string_view languages = api::string_of(read.languages);
    const auto make = [&] { return LanguageRanking(identifier, api::split_languages(languages)); };
    auto answers = std::make_unique<textlite_result>();
    model->rankings.lend(languages, make, [&](LanguageRanking& ranking) {
      api::for_each_input(count, [&](size_t index) {
        answers->add_languages(ranking.rank(api::bytes_of(inputs[index]), top_k), read);
      });
    });
    return answers;
  });
}

textlite_error* textlite_android_annotate(const textlite_android_model* model, const textlite_text* texts,
                                          size_t count, const textlite_android_options* options,
                                          textlite_result** result) {
  return api::ask_annotator(model, options, result, [&](auto& session, textlite_result& answers) {
    const auto inputs = api::array_of(texts, count, "texts");
    api::for_each_input(count, [&](size_t index) {
      const std::string_view text = api::bytes_of(inputs[index]);
      api::add_entities(session, text, session.annotate(text), answers);
    });
  });
}

textlite_error* textlite_android_select(const textlite_android_model* model, textlite_text text, size_t start,
                                        size_t end, const textlite_android_options* options,
                                        textlite_result** result) {
  return api::ask_annotator(model, options, result, [&](auto& session, textlite_result& answers) {
    const std::string_view bytes = api::bytes_of(text);
    if (const auto click = api::span_in_code_points(bytes, start, end)) {
      return api::add_entities(session, bytes, {{session.select(bytes, *click), ""}}, answers);
    }
    answers.inputs.emplace_back();
    answers.add_span("", "", start, 0).end = end;
  });
}

textlite_error* textlite_android_classify(const textlite_android_model* model, textlite_text text,
                                          size_t start, size_t end, const textlite_android_options* options,
                                          textlite_result** result) {
  return api::ask_annotator(model, options, result, [&](auto& session, textlite_result& answers) {
    const std::string_view bytes = api::bytes_of(text);
    const auto selection = api::span_in_code_points(bytes, start, end);
    std::vector<textlite::android::AnnotatedSpan> entities;
    if (auto entity = session.classify(bytes, selection.value_or(textlite::android::Span{}))) {
      entities.push_back(std::move(*entity));
    }
    api::add_entities(session, bytes, entities, answers);
  });
}
