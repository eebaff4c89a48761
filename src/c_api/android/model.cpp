#include "c_api/android/model.h"

#include "android/runtime/annotator/bucket_table.h"
#include "android/runtime/formats.h"
#include "c_api/support/arguments.h"
#include "device/base/mapped_file.h"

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
