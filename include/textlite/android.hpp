// Android's own text models for C++: a thin wrapper of <textlite/android.h>, which documents each call.
//
//     textlite::android::load("textclassifier.en.model").annotate("Call 650 253 0000 tomorrow")[0].label;
#ifndef TEXTLITE_ANDROID_HPP
#define TEXTLITE_ANDROID_HPP

#include <textlite/android.h>

#include <textlite/textlite.hpp>

namespace textlite {
inline namespace v1 {
namespace android {

struct DateOptions {
  std::string locales = "en";
  std::string time_zone{};
  int64_t reference_time_ms = 0;
};

/// It points into its model.
using Matrix = textlite_android_matrix;

struct WeightedRow {
  int32_t row = 0;
  float weight = 1;
};

class Model {
 public:
  /// Takes over a model of the C API.
  explicit Model(textlite_android_model* model) : model_(model, textlite_android_model_free) {}
  const textlite_android_model* get() const { return model_.get(); }

  std::vector<std::string> languages() const {
    return detail::list_of<std::string>(textlite_android_model_language, get());
  }
  Labels identify_language(std::string_view text, const Options& options = {}) const {
    return detail::only(identify_language_many({text}, options));
  }
  std::vector<Labels> identify_language_many(const Texts& texts, const Options& options = {}) const {
    const textlite_options given = detail::to_c(options);
    const auto result =
        detail::result_of(textlite_android_identify_language, get(), texts.data(), texts.size(), &given);
    return detail::lists_of<Label>(result, texts.size());
  }

  Spans annotate(std::string_view text, const DateOptions& options = {}) const {
    return detail::only(annotate_many({text}, options));
  }
  std::vector<Spans> annotate_many(const Texts& texts, const DateOptions& options = {}) const {
    return ask(textlite_android_annotate, texts.size(), options, texts.data(), texts.size());
  }
  Span select(std::string_view text, size_t start, size_t end, const DateOptions& options = {}) const {
    return ask(textlite_android_select, 1, options, detail::text_of(text), start, end)[0][0];
  }
  std::optional<Span> classify(std::string_view text, size_t start, size_t end,
                               const DateOptions& options = {}) const {
    const Spans spans =
        detail::only(ask(textlite_android_classify, 1, options, detail::text_of(text), start, end));
    return spans.empty() ? std::nullopt : std::optional(spans[0]);
  }

  /// `role` is TEXTLITE_ANDROID_EMBEDDING or one of its kin.
  std::vector<Matrix> matrices(int32_t role) const {
    std::vector<Matrix> found;
    while (const Matrix* matrix = textlite_android_model_matrix(get(), role, found.size()))
      found.push_back(*matrix);
    return found;
  }

  /// `features` has the rows of each feature, in order.
  std::vector<float> logits(const std::vector<std::vector<WeightedRow>>& features) const {
    std::vector<int32_t> owners;
    std::vector<int32_t> rows;
    std::vector<float> weights;
    for (size_t feature = 0; feature < features.size(); ++feature) {
      for (const auto [row, weight] : features[feature]) {
        owners.push_back(static_cast<int32_t>(feature));
        rows.push_back(row);
        weights.push_back(weight);
      }
    }
    const Matrix* bias = textlite_android_model_matrix(get(), TEXTLITE_ANDROID_SOFTMAX_BIAS, 0);
    std::vector<float> values(bias != nullptr ? static_cast<size_t>(bias->rows) : 0);
    detail::check(textlite_android_logits(get(), owners.data(), rows.data(), weights.data(), rows.size(),
                                          values.data(), values.size()));
    return values;
  }

  void add_embedding(const std::vector<int32_t>& ids, std::vector<float>& sum) const {
    detail::check(textlite_android_add_embedding(get(), ids.data(), ids.size(), sum.data(), sum.size()));
  }

 private:
  template <typename Function, typename... Inputs>
  std::vector<Spans> ask(Function function, size_t count, const DateOptions& options,
                         Inputs... inputs) const {
    auto given = detail::sized<textlite_android_options>();
    given.locales = options.locales.c_str();
    given.time_zone = options.time_zone.c_str();
    given.reference_time_ms = options.reference_time_ms;
    return detail::lists_of<Span>(detail::result_of(function, get(), inputs..., &given), count);
  }

  std::shared_ptr<textlite_android_model> model_;
};

inline Model load(const std::string& path, const LoadOptions& options = {}) {
  return Model(detail::loaded<textlite_android_model>(textlite_android_load, options, path.c_str()));
}

inline Model load_memory(const void* data, size_t bytes, const LoadOptions& options = {}) {
  return Model(detail::loaded<textlite_android_model>(textlite_android_load_memory, options, data, bytes));
}

inline Model load_descriptor(int descriptor, int64_t offset, int64_t length,
                             const LoadOptions& options = {}) {
  return Model(detail::loaded<textlite_android_model>(textlite_android_load_descriptor, options, descriptor,
                                                      offset, length));
}

}  // namespace android
}  // namespace v1
}  // namespace textlite

#endif
