// textlite for C++17: a thin wrapper of <textlite/textlite.h>, which documents each call.
//
//     const auto model = textlite::load("sst2.tflite");
//     std::cout << model.classify("A lovely film.")[0].label;
//
// Failures throw textlite::Error. Answers own their contents. Copies of a Model share it, and any number of
// threads may use it at once.
#ifndef TEXTLITE_TEXTLITE_HPP
#define TEXTLITE_TEXTLITE_HPP

#include <textlite/textlite.h>

#include <textlite/detail.hpp>
#include <textlite/values.hpp>

namespace textlite {
inline namespace v1 {

inline std::string version() { return textlite_version(); }

/// See `textlite_request_amx`.
inline bool request_amx() { return textlite_request_amx(); }

/// From one of TEXTLITE_BYTES, TEXTLITE_CODE_POINTS and TEXTLITE_UTF16 to another.
inline std::vector<size_t> convert_offsets(std::string_view text, int32_t from_unit, int32_t to_unit,
                                           std::vector<size_t> offsets) {
  detail::check(
      textlite_convert_offsets(detail::text_of(text), from_unit, to_unit, offsets.data(), offsets.size()));
  return offsets;
}

class Model {
 public:
  /// Takes over a model of the C API.
  explicit Model(textlite_model* model) : model_(model, textlite_model_free) {}
  const textlite_model* get() const { return model_.get(); }

  std::string task() const { return detail::from_c(textlite_model_task(get())); }
  std::vector<std::string> labels() const {
    return detail::list_of<std::string>(textlite_model_label, get());
  }
  std::vector<std::string> prompts() const {
    return detail::list_of<std::string>(textlite_model_prompt, get());
  }
  std::vector<std::string> signatures() const {
    return detail::list_of<std::string>(textlite_model_signature, get());
  }
  std::vector<Tensor> inputs() const { return detail::list_of<Tensor>(textlite_model_input, get()); }
  std::vector<Tensor> outputs() const { return detail::list_of<Tensor>(textlite_model_output, get()); }

  Labels classify(std::string_view text, const Options& options = {}) const {
    return detail::only(classify_many({text}, options));
  }
  std::vector<Labels> classify_many(const Texts& texts, const Options& options = {}) const {
    return call<Label>(textlite_classify, texts.size(), options, texts.data(), nullptr);
  }
  Labels classify_pair(std::string_view text, std::string_view pair, const Options& options = {}) const {
    return detail::only(classify_pair_many({text}, {pair}, options));
  }
  std::vector<Labels> classify_pair_many(const Texts& texts, const Texts& pairs,
                                         const Options& options = {}) const {
    return call<Label>(textlite_classify, detail::same_size(texts, pairs), options, texts.data(),
                       pairs.data());
  }

  Embedding embed(std::string_view text, const Options& options = {}) const {
    return detail::only(embed_many({text}, options));
  }
  std::vector<Embedding> embed_many(const Texts& texts, const Options& options = {}) const {
    return call<float>(textlite_embed, texts.size(), options, texts.data());
  }

  SimilarityScore similarity(std::string_view text, std::string_view pair,
                             const Options& options = {}) const {
    return detail::only(similarity_many({text}, {pair}, options));
  }
  std::vector<SimilarityScore> similarity_many(const Texts& texts, const Texts& pairs,
                                               const Options& options = {}) const {
    const size_t count = detail::same_size(texts, pairs);
    std::vector<SimilarityScore> scores;
    scores.reserve(count);
    for (const Embedding& one :
         call<float>(textlite_similarity, count, options, texts.data(), pairs.data())) {
      scores.push_back({one[0], one.truncated});
    }
    return scores;
  }

  Spans tag(std::string_view text, const Options& options = {}) const {
    return detail::only(tag_many({text}, options));
  }
  std::vector<Spans> tag_many(const Texts& texts, const Options& options = {}) const {
    return call<Span>(textlite_tag, texts.size(), options, texts.data());
  }

  Answer answer(std::string_view question, std::string_view context, const Options& options = {}) const {
    return detail::only(answer_many({question}, {context}, options));
  }
  std::vector<Answer> answer_many(const Texts& questions, const Texts& contexts,
                                  const Options& options = {}) const {
    const size_t count = detail::same_size(questions, contexts);
    std::vector<Answer> answers;
    answers.reserve(count);
    for (Spans& spans : call<Span>(textlite_answer, count, options, questions.data(), contexts.data())) {
      answers.push_back(
          {std::move(spans[0].text), spans[0].start, spans[0].end, spans[0].score, spans.truncated});
    }
    return answers;
  }

  Labels fill_mask(std::string_view text, const Options& options = {}) const {
    return detail::only(fill_mask_many({text}, options));
  }
  std::vector<Labels> fill_mask_many(const Texts& texts, const Options& options = {}) const {
    return call<Label>(textlite_fill_mask, texts.size(), options, texts.data());
  }

  Labels choose(std::string_view text, const Texts& choices, const Options& options = {}) const {
    return detail::only(choose_many({text}, std::vector<Texts>(1, choices), options));
  }
  /// `choices` holds a list of texts for each text.
  template <typename Lists = std::vector<std::vector<std::string>>>
  std::vector<Labels> choose_many(const Texts& texts, const Lists& choices,
                                  const Options& options = {}) const {
    std::vector<textlite_text> all;
    std::vector<size_t> counts;
    counts.reserve(texts.size());
    for (const auto& list : choices) {
      const Texts& some = list;
      all.insert(all.end(), some.data(), some.data() + some.size());
      counts.push_back(some.size());
    }
    return call<Label>(textlite_choose, detail::same_size(texts, counts), options, texts.data(), all.data(),
                       counts.data());
  }

  Labels identify_language(std::string_view text, const Options& options = {}) const {
    return detail::only(identify_language_many({text}, options));
  }
  std::vector<Labels> identify_language_many(const Texts& texts, const Options& options = {}) const {
    return call<Label>(textlite_identify_language, texts.size(), options, texts.data());
  }

  Labels classify_image(const Image& image, const Options& options = {}) const {
    return detail::only(classify_image_many({image}, options));
  }
  std::vector<Labels> classify_image_many(const std::vector<Image>& images,
                                          const Options& options = {}) const {
    return call<Label>(textlite_classify_images, images.size(), options, detail::to_c(images).data());
  }
  Embedding embed_image(const Image& image, const Options& options = {}) const {
    return detail::only(embed_image_many({image}, options));
  }
  std::vector<Embedding> embed_image_many(const std::vector<Image>& images,
                                          const Options& options = {}) const {
    return call<float>(textlite_embed_images, images.size(), options, detail::to_c(images).data());
  }

  Tokens tokenize(std::string_view text, const Options& options = {}) const {
    return detail::only(tokenize_many({text}, options));
  }
  std::vector<Tokens> tokenize_many(const Texts& texts, const Options& options = {}) const {
    return call<Token>(textlite_tokenize, texts.size(), options, texts.data(), nullptr);
  }
  Tokens tokenize_pair(std::string_view text, std::string_view pair, const Options& options = {}) const {
    return detail::only(tokenize_pair_many({text}, {pair}, options));
  }
  std::vector<Tokens> tokenize_pair_many(const Texts& texts, const Texts& pairs,
                                         const Options& options = {}) const {
    return call<Token>(textlite_tokenize, detail::same_size(texts, pairs), options, texts.data(),
                       pairs.data());
  }

  /// The outputs, in the model's order.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const {
    std::vector<Texts> strings;
    const std::vector<textlite_tensor> tensors = detail::to_c(inputs, strings);
    const auto result = detail::result_of(textlite_run, get(), tensors.data(), tensors.size());
    return detail::list_of<Tensor>(textlite_result_tensor, result.get());
  }

 private:
  template <typename Item, typename Function, typename... Inputs>
  std::vector<List<Item>> call(Function function, size_t count, const Options& options,
                               Inputs... inputs) const {
    const textlite_options given = detail::to_c(options);
    return detail::lists_of<Item>(detail::result_of(function, get(), inputs..., count, &given), count);
  }

  std::shared_ptr<textlite_model> model_;
};

inline Model load(const std::string& path, const LoadOptions& options = {}) {
  return Model(detail::loaded<textlite_model>(textlite_load, options, path.c_str()));
}

/// Copies the bytes, unless the options have TEXTLITE_BORROW.
inline Model load_memory(const void* data, size_t bytes, const LoadOptions& options = {}) {
  return Model(detail::loaded<textlite_model>(textlite_load_memory, options, data, bytes));
}

inline Model load_descriptor(int descriptor, int64_t offset, int64_t length,
                             const LoadOptions& options = {}) {
  return Model(detail::loaded<textlite_model>(textlite_load_descriptor, options, descriptor, offset, length));
}

}  // namespace v1
}  // namespace textlite

#endif
