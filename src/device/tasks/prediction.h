#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "device/tasks/image.h"
#include "device/tasks/values.h"
#include "device/tokenize/encoding.h"

namespace textlite {

/// One input to a model. Each task reads the fields that concern it.
struct Example {
  /// For question answering, the question; with choices, what they follow or describe.
  std::string text;
  /// The second text of a pair, the text to compare an embedding with, or a question's context.
  std::optional<std::string> pair;
  /// For a multiple-choice model, an embedder, a cross-encoder or an NLI model.
  std::vector<std::string> choices;
  /// The name of one of the model's prompts, or else the text to put first. Absent, the model's default.
  std::optional<std::string> prompt;
  /// Of any size: it is resized as the model asks.
  Image image;
  /// If there are any, they are the graph's inputs, in its order, and the fields above are not read.
  std::vector<TensorValue> tensors;
  /// Opens the message of an error: "reviews.csv, line 12".
  std::string place;
  /// Of a pair that is too long, only the first text is cut, if that is enough.
  bool spares_pair = false;
};

struct ScoredLabel {
  /// Of the class, the choice or the token.
  int32_t index = 0;
  std::string label;
  float score = 0;
};

/// Labels, best first, for an output or a mask after the first.
struct Ranking {
  std::string name;
  std::vector<ScoredLabel> labels;
};

struct Entity {
  std::string label;
  TextSpan span;
  float score = 0;
};

/// A word, and how much the log-odds of the best label fall without it.
struct Evidence {
  TextSpan span;
  float weight = 0;
};

struct TaggedToken {
  TextSpan span;
  int32_t label = 0;
  float score = 0;
};

/// Empty where the context holds none; `score` is then the probability of that.
struct Answer {
  std::string text;
  /// In the context.
  TextSpan span;
  float score = 0;
};

/// A model's answer to one Example. Each task fills the fields that concern it. Spans count bytes.
struct Prediction {
  /// Classification, fill-mask and multiple choice. Best first.
  std::vector<ScoredLabel> labels;
  std::vector<Ranking> more;
  /// Classification and multiple choice: every score, in the order of the classes or choices.
  std::vector<float> scores;
  /// Of an NLI model: the scores before the softmax.
  std::vector<float> logits;
  /// With `explain`. The highest weight first.
  std::vector<Evidence> evidence;

  /// Feature extraction. With a pair, `embedding` is the first text's.
  std::vector<float> embedding;
  std::optional<float> similarity;

  /// Token classification: the entities, and each token's best label before any grouping.
  std::vector<Entity> entities;
  std::vector<TaggedToken> tokens;

  Answer answer;

  /// For a raw run: the graph's outputs as they are stored. One list for each window, or each text of a pair
  /// that is compared.
  std::vector<std::vector<TensorValue>> outputs;

  /// The text did not fit the model, and was cut.
  bool truncated = false;
};

struct PredictOptions {
  /// The most labels to give; 0 for all. By default 5, yet every choice and every label that a multi-label
  /// model chose.
  std::optional<size_t> top_k;
  /// Labels and entities with a lower score are dropped. Without this and `top_k`, the threshold in the
  /// model's MediaPipe metadata applies, if it has one.
  std::optional<float> threshold;
  /// Fill `Prediction::outputs`, and nothing else.
  bool raw = false;
  /// Give the best span even where the model finds that the context holds no answer.
  bool always_answer = false;
  /// Fill `Prediction::evidence`.
  bool explain = false;
  /// An NLI model scores each choice by itself, so that several may be right.
  bool multi_label = false;
  /// What each choice is put into, in place of "{}". By default "This example is {}." for an NLI model, and
  /// otherwise the choice alone.
  std::optional<std::string> choice_template;
};

/// A multi-label model chooses the labels with at least this score.
inline constexpr float kMultiLabelThreshold = 0.5F;

/// 0 if either vector is all zeros.
float cosine(const std::vector<float>& left, const std::vector<float>& right);

}  // namespace textlite
