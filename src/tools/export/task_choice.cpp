#include "tools/export/task_choice.h"

#include <algorithm>
#include <set>

#include "device/base/error.h"
#include "tools/export/family.h"
#include "tools/io/json_writer.h"
#include "tools/io/lines.h"
#include "tools/io/text.h"
#include "tools/mediapipe/keras.h"

namespace textlite::exporter {
namespace {

constexpr int32_t kMaxLabels = 1 << 20;

std::string task_names(const std::vector<Task>& tasks) {
  return io::join(tasks, ", ", [](Task task) { return name_of(task); });
}

/// Several heads have a layer called "classifier", so where the config names one, the others do not count.
std::vector<Task> trained_tasks(const std::vector<Offer>& offers, std::optional<Task> declared) {
  std::vector<Task> tasks;
  for (const Offer& offer : offers) {
    const bool counts = !offer.missing_weight && (!declared || offer.task == declared);
    if (counts && std::ranges::count(tasks, offer.task) == 0) tasks.push_back(offer.task);
  }
  return tasks;
}

std::string why_absent(const Config& config, const std::vector<Offer>& offers, Task task) {
  const auto offer = std::ranges::find(offers, task, &Offer::task);
  if (offer == offers.end()) return fmt::format("{} models have none", config.text("model_type"));
  if (offer->missing_weight) return fmt::format("the weight {} is missing", *offer->missing_weight);
  return fmt::format("it was saved as {}", config.at("architectures").items().at(0).as_text());
}

}  // namespace

bool is_causal_language_model(const Config& config) {
  const std::optional<Family> family = family_of(config);
  const std::vector<Config> classes = config.items("architectures");
  return family && family->is_decoder && !classes.empty() && classes[0].as_text().ends_with("ForCausalLM");
}

std::optional<Task> declared_task(const Config& config) {
  static constexpr std::pair<std::string_view, Task> kEndings[] = {
      {"ForSequenceClassification", Task::TextClassification},
      {"ForTokenClassification", Task::TokenClassification},
      {"ForQuestionAnswering", Task::QuestionAnswering},
      {"ForQuestionAnsweringSimple", Task::QuestionAnswering},
      {"ForMaskedLM", Task::FillMask},
      {"WithLMHeadModel", Task::FillMask},
      {"ForMultipleChoice", Task::MultipleChoice},
      {"ForImageClassification", Task::ImageClassification},
  };
  for (const Config& entry : config.items("architectures")) {
    const std::string name = entry.as_text();
    for (const auto& [ending, task] : kEndings) {
      if (name.ends_with(ending)) return task;
    }
    if (name.ends_with("ForNextSentencePrediction")) return Task::Unknown;
    if (is_causal_language_model(config)) return Task::Unknown;
    if (name.ends_with("ForCausalLM") || name.ends_with("LMHeadModel")) {
      refuse(entry, "that is a decoder, and textlite exports encoders");
    }
  }
  return std::nullopt;
}

Task choose_task(const Config& config, const std::vector<Offer>& offers, std::optional<Task> wanted) {
  const std::optional<Task> declared = declared_task(config);
  std::vector<Task> trained = trained_tasks(offers, declared);
  if (!wanted && declared == Task::Unknown) {
    refuse(config.at("architectures"),
           "textlite lacks that head; --task feature-extraction exports the encoder");
  }
  if (!wanted) wanted = declared;
  const bool is_bare_encoder = std::ranges::any_of(
      config.items("architectures"), [](const Config& name) { return name.as_text().ends_with("Model"); });
  if (!wanted && !is_bare_encoder && !trained.empty()) {
    // A class of the author's own may use a head's weights in any way.
    if (trained.size() > 1 || (config.has("architectures") && trained[0] != Task::FillMask)) {
      trained.push_back(Task::FeatureExtraction);
      fail(ErrorCode::BadInput,
           "config.json does not say what the model was trained for; choose with --task: {}",
           task_names(trained));
    }
    wanted = trained[0];
  }
  const Task task = wanted.value_or(Task::FeatureExtraction);
  trained.push_back(Task::FeatureExtraction);
  if (std::ranges::count(trained, task) == 0) {
    fail(ErrorCode::BadInput,
         "there is no trained head for {} ({}); fine-tune the model for that first, or give --task one that "
         "it has: {}",
         name_of(task), why_absent(config, offers, task), task_names(trained));
  }
  return task;
}

std::vector<std::string> read_labels(const Config& config) {
  const std::optional<Config> names = config.find("id2label");
  const size_t count =
      names ? names->keys().size() : config.size("num_labels", config.size("_num_labels", 2));
  if (count > kMaxLabels)
    fail(ErrorCode::TooLarge, "config.json has {} labels; textlite exports at most {}", count, kMaxLabels);
  std::vector<std::string> labels(count);
  for (size_t index = 0; index < count; ++index) {
    labels[index] = names ? names->at(std::to_string(index)).as_label() : fmt::format("LABEL_{}", index);
  }
  return labels;
}

std::vector<std::string> read_label_file(const std::string& path, const std::string* content) {
  const std::string text = io::Lines(path, "", content).rest();
  std::vector<std::string> labels = mediapipe::labels_in_json(text, path).value_or(io::split(text, "\n"));
  if (labels.empty()) fail(ErrorCode::BadInput, "{} is empty; write one label on each line", path);
  return labels;
}

Config with_labels(const Config& config, const std::vector<std::string>& labels) {
  std::set<std::string_view> seen;
  for (const std::string& label : labels) {
    if (!seen.insert(label).second) {
      fail(ErrorCode::BadInput, "the label \"{:.200}\" is there twice; give --labels a name for each output",
           label);
    }
  }
  io::JsonWriter json;
  json.begin_object().field("num_labels", labels.size()).key("id2label").begin_object();
  for (size_t index = 0; index < labels.size(); ++index) json.field(std::to_string(index), labels[index]);
  json.end_object().key("label2id").begin_object();
  for (size_t index = 0; index < labels.size(); ++index) json.field(labels[index], index);
  return config.updated(json.end_object().end_object().text());
}

ScoreFunction read_score_function(const Config& config, size_t label_count,
                                  std::optional<Config> activation) {
  const std::string problem = config.one_of(
      "problem_type", {"single_label_classification", "multi_label_classification", "regression"});
  if (!activation && config.has("sentence_transformers")) {
    activation = config.at("sentence_transformers").find("activation_fn");
  }
  if (!activation) activation = config.find("sbert_ce_default_activation_function");
  if (activation) {
    const std::string name = activation->as_text();
    const auto is = [&](std::string_view ending) {
      return name.starts_with("torch.") && name.ends_with(ending);
    };
    if (is(".Sigmoid")) return ScoreFunction::Sigmoid;
    if (is(".Softmax")) return ScoreFunction::Softmax;
    if (!is(".Identity")) refuse(*activation, "textlite scores with Sigmoid, Softmax or Identity");
    // With several labels, Identity is only what CrossEncoder saves when it was given no activation.
    if (label_count == 1) return ScoreFunction::Identity;
  }
  if (problem == "regression") return ScoreFunction::Identity;
  return problem == "multi_label_classification" || label_count == 1 ? ScoreFunction::Sigmoid
                                                                     : ScoreFunction::Softmax;
}

}  // namespace textlite::exporter
