#include <algorithm>

#include "c_api/core/model.h"
#include "c_api/support/arguments.h"
#include "device/base/sizes.h"
#include "device/tasks/text_spans.h"

namespace textlite::c_api {
namespace {

/// What a function asks of a model.
struct TaskKind {
  Task task;
  std::string_view verb;
  bool takes_pictures = false;
};

/// The inputs that are copied at a time.
constexpr size_t kTextsAtOnce = 128;
constexpr size_t kImagesAtOnce = 4;
constexpr size_t kChoicesAtOnce = 1 << 14;

void require_task(const textlite_model* model, const TaskKind& kind) {
  require_pointer(model, "model");
  if (const std::string& why = model->model.preprocessor().why_only_tensors(); !why.empty()) {
    throw WrongTask(why + ", so it takes only tensors");
  }
  if (kind.task == Task::MultipleChoice) {
    if (!model->model.description().takes_choices()) throw WrongTask(std::string(kWhoTakesChoices));
    return;
  }
  const bool takes_pictures = model->model.description().takes_pictures();
  if (model->model.task() != kind.task || takes_pictures != kind.takes_pictures) {
    throw WrongTask(fmt::format("the model cannot {}: its task is {}, on {}", kind.verb, model->task,
                                takes_pictures ? "images" : "texts"));
  }
}

std::string_view text_at(const textlite_text* texts, size_t index, std::string_view name) {
  require_pointer(texts, name);
  return utf8_of(texts[index], name);
}

Image image_at(const textlite_image* images, size_t index) {
  const textlite_image given = read_sized(images, index, "the image");
  require_pointer(given.pixels, "pixels");
  if (given.format < TEXTLITE_RGB || given.format > TEXTLITE_BGRA) {
    fail(ErrorCode::BadInput, "{} is no format; give TEXTLITE_RGB, TEXTLITE_RGBA or TEXTLITE_BGRA",
         given.format);
  }
  const int64_t pixel_bytes = given.format == TEXTLITE_RGB ? 3 : 4;
  const int64_t row_bytes = given.row_bytes != 0 ? given.row_bytes : given.width * pixel_bytes;
  if (given.width <= 0 || given.height <= 0 || row_bytes < given.width * pixel_bytes) {
    fail(ErrorCode::BadInput, "an image cannot have {} x {} pixels in rows of {} bytes", given.width,
         given.height, row_bytes);
  }
  Image image{given.width, given.height,
              std::vector<uint8_t>(checked_size(uint64_t{Image::kChannels} * given.width * given.height))};
  const int red = given.format == TEXTLITE_BGRA ? 2 : 0;
  uint8_t* next = image.pixels.data();
  for (int64_t row = 0; row < given.height; ++row) {
    for (int64_t column = 0; column < given.width; ++column) {
      const uint8_t* pixel = given.pixels + row * row_bytes + column * pixel_bytes;
      for (const int channel : {red, 1, 2 - red}) *next++ = pixel[channel];
    }
  }
  return image;
}

void add_prediction(Task task, const Example& example, Prediction&& prediction, textlite_result& result) {
  if (prediction.similarity) prediction.embedding = {*prediction.similarity};
  result.inputs.push_back({.embedding = std::move(prediction.embedding), .truncated = prediction.truncated});
  result.add_labels(prediction.labels);
  int32_t group = 0;
  for (const Ranking& ranking : prediction.more) result.add_labels(ranking.labels, ++group);
  for (const Evidence& word : prediction.evidence)
    result.add_span("", text_in(example.text, word.span), word.span.begin, word.weight);
  result.inputs.back().evidence.swap(result.inputs.back().spans);
  for (const Entity& entity : prediction.entities) {
    result.add_span(entity.label, text_in(example.text, entity.span), entity.span.begin, entity.score);
  }
  if (task == Task::QuestionAnswering) {
    result.add_span("", prediction.answer.text, prediction.answer.span.begin, prediction.answer.score);
  }
}

/// Fills in the example with this index. It is called for each in turn.
using ReadExample = FunctionRef<void(size_t index, Example&)>;

void predict_inputs(Session& session, const TaskKind& kind, size_t count, const textlite_options& options,
                    ReadExample read, textlite_result& result) {
  PredictOptions predict = predict_options(options);
  predict.explain &= kind.task == Task::TextClassification || kind.task == Task::MultipleChoice;
  std::optional<std::string> prompt;
  if (options.prompt != nullptr) prompt = utf8_of(textlite_text_of(options.prompt), "the prompt");

  std::vector<Example> examples;
  size_t choices = 0;
  const auto flush = [&] {
    session.predict_each(examples, predict, [&](size_t index, Prediction&& prediction) {
      add_prediction(kind.task, examples[index], std::move(prediction), result);
    });
    examples.clear();
    choices = 0;
  };
  for (size_t index = 0; index < count; ++index) {
    Example& example = examples.emplace_back(Example{.prompt = prompt, .place = place_of(index, count)});
    const auto fill = [&] { read(index, example); };
    example.place.empty() ? fill() : in_context(example.place, fill);
    choices += example.choices.size();
    if (examples.size() == (kind.takes_pictures ? kImagesAtOnce : kTextsAtOnce) || choices >= kChoicesAtOnce)
      flush();
  }
  flush();
}

textlite_error* run_task(const TaskKind& kind, const textlite_model* model, size_t count,
                         const textlite_options* options, textlite_result** place, ReadExample read) {
  return hand_over(place, [&] {
    require_task(model, kind);
    auto result = std::make_unique<textlite_result>();
    model->with_session([&](Session& session) {
      predict_inputs(session, kind, count, read_options(options), read, *result);
    });
    return result;
  });
}

auto read_texts(const textlite_text* texts, const textlite_text* pairs = nullptr) {
  return [=](size_t index, Example& example) {
    example.text = text_at(texts, index, "the text");
    if (pairs != nullptr) example.pair = text_at(pairs, index, "the second text");
  };
}

auto read_images(const textlite_image* images) {
  return [=](size_t index, Example& example) { example.image = image_at(images, index); };
}

void add_tokens(const ModelTokenizer& tokenizer, const Encoding& encoding, textlite_result& result) {
  Items& items = result.inputs.emplace_back(Items{.truncated = encoding.truncated});
  for (size_t index = 0; index < encoding.size(); ++index) {
    const int32_t id = encoding.ids[index];
    items.tokens.push_back({result.kept.string(tokenizer.token(id)), id, encoding.type_ids[index],
                            encoding.sequence_ids[index], encoding.offsets[index].begin,
                            encoding.offsets[index].end});
  }
}

}  // namespace
}  // namespace textlite::c_api

namespace api = textlite::c_api;
using textlite::Task;

textlite_error* textlite_classify(const textlite_model* model, const textlite_text* texts,
                                  const textlite_text* pairs, size_t count, const textlite_options* options,
                                  textlite_result** result) {
  return api::run_task({Task::TextClassification, "classify texts"}, model, count, options, result,
                       api::read_texts(texts, pairs));
}

textlite_error* textlite_embed(const textlite_model* model, const textlite_text* texts, size_t count,
                               const textlite_options* options, textlite_result** result) {
  return api::run_task({Task::FeatureExtraction, "embed texts"}, model, count, options, result,
                       api::read_texts(texts));
}

textlite_error* textlite_similarity(const textlite_model* model, const textlite_text* texts,
                                    const textlite_text* pairs, size_t count, const textlite_options* options,
                                    textlite_result** result) {
  return api::run_task({Task::FeatureExtraction, "compare texts"}, model, count, options, result,
                       [&](size_t index, textlite::Example& example) {
                         example.text = api::text_at(texts, index, "the text");
                         example.pair = api::text_at(pairs, index, "the second text");
                       });
}

textlite_error* textlite_tag(const textlite_model* model, const textlite_text* texts, size_t count,
                             const textlite_options* options, textlite_result** result) {
  return api::run_task({Task::TokenClassification, "tag texts"}, model, count, options, result,
                       api::read_texts(texts));
}

textlite_error* textlite_answer(const textlite_model* model, const textlite_text* questions,
                                const textlite_text* contexts, size_t count, const textlite_options* options,
                                textlite_result** result) {
  return api::run_task({Task::QuestionAnswering, "answer questions"}, model, count, options, result,
                       [&](size_t index, textlite::Example& example) {
                         example.text = api::text_at(questions, index, "the question");
                         example.pair = api::text_at(contexts, index, "the context");
                       });
}

textlite_error* textlite_fill_mask(const textlite_model* model, const textlite_text* texts, size_t count,
                                   const textlite_options* options, textlite_result** result) {
  return api::run_task({Task::FillMask, "fill masks"}, model, count, options, result, api::read_texts(texts));
}

textlite_error* textlite_choose(const textlite_model* model, const textlite_text* texts,
                                const textlite_text* choices, const size_t* choice_counts, size_t count,
                                const textlite_options* options, textlite_result** result) {
  size_t next_choice = 0;
  return api::run_task({Task::MultipleChoice, "choose"}, model, count, options, result,
                       [&](size_t index, textlite::Example& example) {
                         example.text = api::text_at(texts, index, "the text");
                         api::require_pointer(choice_counts, "choice_counts");
                         if (choice_counts[index] == 0)
                           textlite::fail(textlite::ErrorCode::BadInput, "{}", textlite::kNoChoices);
                         while (example.choices.size() < choice_counts[index]) {
                           example.choices.emplace_back(api::text_at(choices, next_choice++, "a choice"));
                         }
                       });
}

textlite_error* textlite_classify_images(const textlite_model* model, const textlite_image* images,
                                         size_t count, const textlite_options* options,
                                         textlite_result** result) {
  return api::run_task({Task::ImageClassification, "classify images", true}, model, count, options, result,
                       api::read_images(images));
}

textlite_error* textlite_embed_images(const textlite_model* model, const textlite_image* images, size_t count,
                                      const textlite_options* options, textlite_result** result) {
  return api::run_task({Task::FeatureExtraction, "embed images", true}, model, count, options, result,
                       api::read_images(images));
}

textlite_error* textlite_identify_language(const textlite_model* model, const textlite_text* texts,
                                           size_t count, const textlite_options* options,
                                           textlite_result** result) {
  using textlite::langid::LanguageIdentifier;
  return api::hand_over(result, [&] {
    api::require_task(model, {Task::TextClassification, "identify languages"});
    const textlite_options read = api::read_options(options);
    const size_t top_k = api::language_count(read);
    const std::string_view languages = api::string_of(read.languages);
    const auto make = [&] { return LanguageIdentifier(model->model, api::split_languages(languages)); };
    auto answers = std::make_unique<textlite_result>();
    model->language_identifiers.lend(languages, make, [&](LanguageIdentifier& identifier) {
      api::for_each_input(count, [&](size_t index) {
        const std::string_view text = api::text_at(texts, index, "the text");
        const bool splits = (read.flags & TEXTLITE_SPANS) != 0;
        textlite::Prediction ranking =
            splits ? identifier.rank_with_spans(text, top_k) : identifier.rank(text, top_k);
        answers->add_languages(std::move(ranking.labels), read);
        answers->inputs.back().truncated = ranking.truncated;
        answers->inputs.back().is_split = splits;
        for (const textlite::Entity& part : ranking.entities)
          answers->add_span(part.label, textlite::text_in(text, part.span), part.span.begin, part.score);
      });
    });
    return answers;
  });
}

textlite_error* textlite_tokenize(const textlite_model* model, const textlite_text* texts,
                                  const textlite_text* pairs, size_t count, const textlite_options* options,
                                  textlite_result** result) {
  return api::hand_over(result, [&] {
    api::require_pointer(model, "model");
    api::read_options(options);  // none concerns tokens, but a newer caller's may
    const auto& found = model->model.preprocessor().model_tokenizer();
    if (!found) throw api::WrongTask("the model holds no tokenizer; `textlite inspect` shows what it takes");
    const textlite::ModelTokenizer& tokenizer = *found;
    auto answers = std::make_unique<textlite_result>();
    api::for_each_input(count, [&](size_t index) {
      std::optional<std::string_view> pair;
      if (pairs != nullptr) pair = api::text_at(pairs, index, "the second text");
      api::add_tokens(tokenizer, tokenizer.encode(api::text_at(texts, index, "the text"), pair), *answers);
    });
    return answers;
  });
}
