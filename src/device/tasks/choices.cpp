// Ranking labels that a model was never trained on: by an embedder's similarity, by a cross-encoder's score,
// or by how surely an NLI model finds each entailed, as the zero-shot pipeline of transformers does.

#include <algorithm>
#include <cmath>

#include "device/tasks/decode/decoder.h"
#include "device/tasks/session.h"
#include "device/tasks/text_spans.h"

namespace textlite {
namespace {

constexpr std::string_view kPlaceholder = "{}";

std::string filled_template(const Description& model, const PredictOptions& options,
                            std::string_view choice) {
  std::string_view rest = model.inference ? "This example is {}." : kPlaceholder;
  if (options.choice_template) rest = *options.choice_template;
  std::string text;
  for (size_t place = rest.find(kPlaceholder); place != std::string_view::npos;
       place = rest.find(kPlaceholder)) {
    text.append(rest.substr(0, place)).append(choice);
    rest.remove_prefix(place + kPlaceholder.size());
  }
  return text.append(rest);
}

/// Empty if they can be ranked.
std::string_view fault_in_choices(const Example& example) {
  if (example.choices.empty()) return kNoChoices;
  if (example.pair) return "the choices take the place of a second text; give only one of the two";
  const auto is_blank = [](const std::string& choice) { return trim_white_space(choice).empty(); };
  return std::ranges::any_of(example.choices, is_blank) ? "a choice is empty; leave it out" : "";
}

Prediction with_choices_ranked(Prediction prediction, const Example& example, const PredictOptions& options) {
  prediction.labels = best_labels(prediction.scores, options.top_k.value_or(0), options.threshold,
                                  [&](int32_t index) { return example.choices[index]; });
  return prediction;
}

}  // namespace

void Session::rank_choices(std::span<const Example> examples, const PredictOptions& options, Receiver receive,
                           Poll poll) {
  const Description& model = model_.description();
  if (!model.takes_choices()) fail(ErrorCode::BadInput, "{}", kWhoTakesChoices);
  if (options.raw) fail(ErrorCode::BadInput, "raw outputs are for one text or pair, not for choices");
  if (options.choice_template && options.choice_template->find(kPlaceholder) == std::string::npos) {
    fail(ErrorCode::BadInput,
         "the template has no {{}} to put each choice in; write it as \"This is about {{}}.\"");
  }
  const auto bad =
      std::ranges::find_if(examples, [](const Example& each) { return !fault_in_choices(each).empty(); });
  const std::span<const Example> good = examples.first(bad - examples.begin());
  if (model.task() == Task::FeatureExtraction) {
    choose_by_vectors(good, options, receive, poll);
  } else {
    for (size_t index = 0; index < good.size(); ++index)
      receive(index,
              with_choices_ranked(score_choice_pairs(good[index], options, poll), good[index], options));
  }
  if (bad != examples.end()) fail_at(*bad, Error(ErrorCode::BadInput, std::string(fault_in_choices(*bad))));
}

void Session::choose_by_vectors(std::span<const Example> examples, const PredictOptions& options,
                                Receiver receive, Poll poll) {
  const Description& model = model_.description();
  const auto embed = [&](size_t count, FunctionRef<Example(size_t)> derive) {
    std::vector<Prediction> vectors;
    predict_derived(
        count, derive, {}, [&](size_t, Prediction&& each) { vectors.push_back(std::move(each)); }, poll);
    return vectors;
  };
  const std::vector<Prediction> texts = embed(examples.size(), [&](size_t index) {
    return Example{
        .text = examples[index].text, .prompt = examples[index].prompt, .place = examples[index].place};
  });
  for (size_t index = 0; index < examples.size(); ++index) {
    const Example& example = examples[index];
    EmbeddedChoices wanted{.prompt = example.prompt};
    for (const std::string& choice : example.choices)
      wanted.texts.push_back(filled_template(model, options, choice));
    if (wanted.texts != embedded_choices_.texts || wanted.prompt != embedded_choices_.prompt) {
      wanted.vectors = embed(wanted.texts.size(), [&](size_t choice) {
        return Example{.text = wanted.texts[choice], .prompt = example.prompt, .place = example.place};
      });
      embedded_choices_ = std::move(wanted);
    }
    Prediction prediction{.truncated = texts[index].truncated};
    for (const Prediction& choice : embedded_choices_.vectors) {
      prediction.scores.push_back(
          similarity_of(model.manifest.similarity, texts[index].embedding, choice.embedding));
      prediction.truncated |= choice.truncated;
    }
    receive(index, with_choices_ranked(std::move(prediction), example, options));
  }
}

Prediction Session::score_choice_pairs(const Example& example, const PredictOptions& options, Poll poll) {
  const Description& model = model_.description();
  const bool choices_compete = model.inference && !options.multi_label && example.choices.size() > 1;
  const auto pair_with = [&](size_t choice) {
    return Example{.text = example.text,
                   .pair = filled_template(model, options, example.choices[choice]),
                   .prompt = example.prompt,
                   .place = example.place,
                   .spares_pair = model.inference.has_value()};
  };
  const auto score_of = [&](const Prediction& pair) {
    if (!model.inference) return pair.scores[0];
    const size_t entailment = model.inference->entailment;
    if (choices_compete) return pair.logits[entailment];
    // The pipeline takes the label at the other end for contradiction, whatever its name.
    const float against = entailment == 0 ? pair.logits.back() : pair.logits[0];
    return 1 / (1 + std::exp(against - pair.logits[entailment]));
  };
  Prediction prediction;
  const auto add = [&](size_t, Prediction&& pair) {
    prediction.scores.push_back(score_of(pair));
    prediction.truncated |= pair.truncated;
  };
  predict_derived(example.choices.size(), pair_with, {}, add, poll);
  if (choices_compete) apply_softmax(prediction.scores);
  return prediction;
}

}  // namespace textlite
