// The functions of <textlite/android.h>.

#include <textlite/android.h>

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "android/runtime/annotator/annotator.h"
#include "android/runtime/annotator/span_network.h"
#include "android/runtime/annotator/text.h"
#include "android/runtime/formats.h"
#include "android/runtime/language/identifier.h"
#include "c_api/support/arguments.h"
#include "c_api/support/result.h"
#include "device/base/mapped_file.h"
#include "device/base/utf8.h"
#include "device/base/worker_pool.h"

/// One of Android's two kinds of model, with scratch memory for each thread that is in a call.
struct textlite_android_model {
  textlite_android_model(const textlite::Bytes& file, uint32_t flags);

  /// These throw for null, and for a model of the other kind.
  static const textlite::android::LangIdModel& identifier_of(const textlite_android_model* model);
  static const textlite::android::Annotator& annotator_of(const textlite_android_model* model);

  std::optional<textlite::android::LangIdModel> identifier;
  std::optional<textlite::android::Annotator> annotator;
  textlite::WorkerPool<textlite::android::LanguageRanking> rankings;
  textlite::WorkerPool<textlite::android::AnnotatorSession> sessions;

  std::vector<std::string> languages;
  /// By role.
  std::array<std::vector<textlite_android_matrix>, TEXTLITE_ANDROID_SOFTMAX_BIAS + 1> matrices;
};

namespace textlite::c_api {
namespace {

textlite_android_matrix view_of_matrix(const ngrams::Matrix& matrix, int32_t features = 0) {
  // In the order of ngrams::MatrixType.
  constexpr int32_t kTypes[] = {TEXTLITE_ANDROID_FLOAT32, TEXTLITE_ANDROID_BFLOAT16, TEXTLITE_ANDROID_UINT8,
                                TEXTLITE_ANDROID_UINT4, TEXTLITE_ANDROID_PACKED};
  const bool is_packed = matrix.type == ngrams::MatrixType::Packed;
  return {.type = kTypes[static_cast<int>(matrix.type)],
          .rows = matrix.rows,
          .columns = matrix.columns,
          .bits = is_packed ? matrix.bits : static_cast<int32_t>(matrix.row_bytes() * 8 / matrix.columns),
          .data = matrix.data.data(),
          .row_bytes = matrix.row_bytes(),
          .scales = matrix.scales.empty() ? nullptr : matrix.scales.data(),
          .features = features};
}

void list_matrices(const ngrams::Network& network, textlite_android_model& model) {
  for (const auto& [matrix, features] : network.tables()) {
    model.matrices[TEXTLITE_ANDROID_EMBEDDING].push_back(view_of_matrix(matrix, features));
  }
  for (const auto& [weights, bias] : network.hidden_layers()) {
    model.matrices[TEXTLITE_ANDROID_HIDDEN_WEIGHTS].push_back(view_of_matrix(weights));
    model.matrices[TEXTLITE_ANDROID_HIDDEN_BIAS].push_back(view_of_matrix(bias));
  }
  model.matrices[TEXTLITE_ANDROID_SOFTMAX_WEIGHTS].push_back(view_of_matrix(network.softmax_layer().weights));
  model.matrices[TEXTLITE_ANDROID_SOFTMAX_BIAS].push_back(view_of_matrix(network.softmax_layer().bias));
}

uint32_t android_flags(const textlite_load_options* options) {
  return read_load_options(options, uint32_t{TEXTLITE_BORROW} | TEXTLITE_ANDROID_NO_RULES).flags;
}

std::vector<std::vector<ngrams::WeightedRow>> rows_by_feature(size_t feature_count,
                                                              std::span<const int32_t> features,
                                                              std::span<const int32_t> rows,
                                                              std::span<const float> weights) {
  std::vector<std::vector<ngrams::WeightedRow>> sorted(feature_count);
  for (size_t index = 0; index < features.size(); ++index) {
    const int32_t feature = features[index];
    if (feature < 0 || feature >= feature_count) {
      fail(ErrorCode::BadInput, "no feature {} among {}", feature, feature_count);
    }
    sorted[feature].push_back({rows[index], weights[index]});
  }
  return sorted;
}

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

textlite_android_model::textlite_android_model(const textlite::Bytes& file, uint32_t flags) {
  namespace android = textlite::android;
  if (!android::looks_like_android_model(file.view())) {
    fail(textlite::ErrorCode::Damaged,
         "it is neither of Android's models; give a lang_id.model or a textclassifier.*.model");
  }
  if (android::kLanguageFile.marks(file.view())) {
    identifier.emplace(file);
    languages.assign(identifier->languages().begin(), identifier->languages().end());
    api::list_matrices(identifier->network(), *this);
    return;
  }
  annotator.emplace(
      file, (flags & TEXTLITE_ANDROID_NO_RULES) != 0 ? android::UseRules::No : android::UseRules::Yes);
  if (const android::BucketTable* table = annotator->table()) {
    matrices[TEXTLITE_ANDROID_EMBEDDING].push_back(api::view_of_matrix(table->matrix()));
  }
}

const textlite::android::LangIdModel& textlite_android_model::identifier_of(
    const textlite_android_model* model) {
  api::require_pointer(model, "model");
  if (!model->identifier)
    throw api::WrongTask("the model is Android's annotator; load a lang_id.model for this");
  return *model->identifier;
}

const textlite::android::Annotator& textlite_android_model::annotator_of(
    const textlite_android_model* model) {
  api::require_pointer(model, "model");
  if (!model->annotator) {
    throw api::WrongTask(
        "the model is Android's language identifier; load a textclassifier.*.model for this");
  }
  return *model->annotator;
}

textlite_error* textlite_android_load(const char* path, const textlite_load_options* options,
                                      textlite_android_model** model) {
  return api::hand_over(model, [&] {
    api::require_pointer(path, "path");
    const uint32_t flags = api::android_flags(options);
    const textlite::Bytes file = textlite::map_file(path);
    return textlite::in_context(path, [&] { return std::make_unique<textlite_android_model>(file, flags); });
  });
}

textlite_error* textlite_android_load_memory(const void* data, size_t bytes,
                                             const textlite_load_options* options,
                                             textlite_android_model** model) {
  return api::hand_over(model, [&] {
    const uint32_t flags = api::android_flags(options);
    return std::make_unique<textlite_android_model>(api::bytes_in_memory(data, bytes, flags), flags);
  });
}

textlite_error* textlite_android_load_descriptor(int descriptor, int64_t offset, int64_t length,
                                                 const textlite_load_options* options,
                                                 textlite_android_model** model) {
  return api::hand_over(model, [&] {
    const uint32_t flags = api::android_flags(options);
    return std::make_unique<textlite_android_model>(api::bytes_at_descriptor(descriptor, offset, length),
                                                    flags);
  });
}

void textlite_android_model_free(textlite_android_model* model) { delete model; }

const char* textlite_android_model_language(const textlite_android_model* model, size_t index) {
  return model ? api::string_at(model->languages, index) : nullptr;
}

const textlite_android_matrix* textlite_android_model_matrix(const textlite_android_model* model,
                                                             int32_t role, size_t index) {
  if (model == nullptr || role < 0 || role >= model->matrices.size()) return nullptr;
  return api::item_at(model->matrices[role], index);
}

textlite_error* textlite_android_logits(const textlite_android_model* model, const int32_t* features,
                                        const int32_t* rows, const float* weights, size_t count,
                                        float* logits, size_t logit_count) {
  return api::guard([&] {
    const textlite::ngrams::Network& network = textlite_android_model::identifier_of(model).network();
    if (logit_count != network.label_count()) {
      fail(textlite::ErrorCode::BadInput, "the network gives {} logits, not {}", network.label_count(),
           logit_count);
    }
    api::require_pointer(logits, "logits");
    const auto sorted =
        api::rows_by_feature(network.feature_count(), api::array_of(features, count, "features"),
                             api::array_of(rows, count, "rows"), api::array_of(weights, count, "weights"));
    textlite::ngrams::Network::Scratch scratch;
    std::copy_n(network.logits(sorted, scratch).begin(), logit_count, logits);
  });
}

textlite_error* textlite_android_add_embedding(const textlite_android_model* model, const int32_t* ids,
                                               size_t count, float* sum, size_t columns) {
  return api::guard([&] {
    const textlite::android::BucketTable* table = textlite_android_model::annotator_of(model).table();
    if (table == nullptr) throw api::WrongTask("this annotator has only rules, and no embedding");
    table->add_embedding(api::array_of(ids, count, "ids"), api::array_of(sum, columns, "sum"));
  });
}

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
    if ((read.flags & TEXTLITE_SPANS) != 0)
      textlite::fail(textlite::ErrorCode::Unsupported,
                     "Android's model gives no spans; use the built-in one");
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
