#include "tools/export/text_model.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/tokenize/tokenizer.h"
#include "tools/export/heads.h"
#include "tools/export/reranker.h"
#include "tools/export/task_choice.h"
#include "tools/io/text.h"

namespace textlite::exporter {
namespace {

constexpr int32_t kStoredLength = 128;
constexpr int32_t kStoredAnsweringLength = 384;
constexpr int32_t kStoredChoices = 4;
constexpr int64_t kMaxAttentionWidth = int64_t{1} << 24;

void check_sizes(const EncoderSpec& encoder) {
  const int64_t attention_width = int64_t{encoder.attention.heads} * encoder.attention.head_size;
  if (attention_width < 1 || attention_width > kMaxAttentionWidth) {
    fail(ErrorCode::Damaged, "config.json gives {} heads of {} channels each; restore the model's own config",
         encoder.attention.heads, encoder.attention.head_size);
  }
  if (encoder.max_length() < 1) {
    fail(ErrorCode::Damaged,
         "config.json: \"max_position_embeddings\" must be more than \"pad_token_id\" + 1");
  }
}

/// The weight of the fill-mask head that is the word table under another name, if there is one.
std::optional<std::string> tied_decoder(const EncoderSpec& encoder) {
  for (const HeadSpec& head : encoder.heads) {
    const HeadStep& last = head.steps.back();
    if (encoder.ties_decoder && last.operation == HeadStep::Operation::Decoder &&
        last.name != encoder.embeddings.words) {
      return last.name + ".weight";
    }
  }
  return std::nullopt;
}

WeightStore open_weights(ModelParts& parts, EncoderSpec& encoder) {
  const Weights stored = parts.base.weights();
  const std::string words = encoder.embeddings.words + ".weight";
  if (stored.contains(encoder.other_prefix + '.' + words)) encoder.prefix = encoder.other_prefix;
  WeightStore weights(stored, encoder.prefix);
  const Weight* decoder = weights.find(tied_decoder(encoder).value_or(words));
  if (weights.find(words) == nullptr && decoder != nullptr) weights.set(words, *decoder);
  if (!parts.adapter) return weights;

  // A class that was loaded to be tuned has dropped whatever of the base it has no use for.
  if (!parts.adapter->model_class.empty()) weights.excuse_all();
  merge_lora_adapter(*parts.adapter, weights);
  if (const Weight* table = weights.find(words); table != nullptr && table->shape.rank() == 2) {
    encoder.embeddings.vocabulary = table->shape[0];
    parts.amend_config(fmt::format(R"({{"vocab_size": {}}})", table->shape[0]));
  }
  return weights;
}

/// PEFT trains such an adapter on one of the two uses of the table, and merges it into both.
void refuse_adapted_tied_table(const LoraAdapter& adapter, const EncoderSpec& encoder) {
  const std::optional<std::string> decoder = tied_decoder(encoder);
  if (!decoder) return;
  for (const std::string& module : {encoder.embeddings.words, decoder->substr(0, decoder->rfind('.'))}) {
    for (const auto& tensor : adapter.tensors) {
      if (tensor.first.find('.' + module + '.') == std::string::npos || tensor.first.ends_with("bias"))
        continue;
      fail(
          ErrorCode::Unsupported,
          "the adapter changes {}, and the fill-mask head is tied to the word table; call merge_and_unload() "
          "and save the result, or give --task feature-extraction",
          module);
    }
  }
}

std::vector<std::string> spare_modules(const EncoderSpec& encoder) {
  HeadSteps steps = encoder.pooler;
  for (const HeadSpec& head : encoder.heads) {
    if (head.task == Task::FillMask) steps.insert(steps.end(), head.steps.begin(), head.steps.end());
  }
  std::vector<std::string> modules = encoder.spare_modules;
  for (const HeadStep& step : steps)
    modules.insert(modules.end(), {step.name, step.other_bias, step.wide_part});
  return modules;
}

/// An adapter does not record its labels, so its head's size counts them.
void fit_labels(ModelParts& parts, const WeightStore& weights, const HeadSpec* head,
                const std::vector<std::string>& given) {
  size_t count = parts.modules.setfit ? parts.modules.setfit->classes.size() : 0;
  for (const HeadStep& step : head != nullptr ? head->steps : HeadSteps()) {
    const Weight* matrix = weights.find(step.name + ".weight");
    if (matrix != nullptr && matrix->shape.rank() == 2) count = matrix->shape[0];
  }
  if (!given.empty() && given.size() != count) {
    fail(ErrorCode::BadInput,
         "--labels gives {} names, and the head has {} outputs; give one for each, in order", given.size(),
         count);
  }
  if (parts.modules.setfit) {
    const auto& labels = given.empty() ? parts.modules.setfit->classes : given;
    parts.files = parts.files.with_config(with_labels(parts.files.config(), labels));
  } else if (parts.adapter && read_labels(parts.files.config()).size() != count) {
    parts.forget_labels();
    parts.amend_config(fmt::format(R"({{"num_labels": {}}})", count));
  }
}

/// Null for feature extraction.
const HeadSpec* choose_head(const Config& config, const EncoderSpec& encoder, const WeightStore& weights,
                            std::optional<Task> wanted) {
  const std::vector<Offer> offers = io::transformed(encoder.heads, [&](const HeadSpec& head) {
    return Offer{head.task, missing_weight(weights, head, encoder.ties_decoder)};
  });
  const Task task = choose_task(config, offers, wanted);
  for (size_t index = 0; index < offers.size(); ++index) {
    if (offers[index].task == task && !offers[index].missing_weight) return &encoder.heads[index];
  }
  return nullptr;
}

/// The length at which Hugging Face cuts a text.
int32_t text_limit(const TextModel& model) {
  std::optional<int64_t> stated = model.parts.modules.max_length;
  if (!stated && model.tokenizer) stated = model.tokenizer->model_max_length;
  return static_cast<int32_t>(std::clamp<int64_t>(stated.value_or(INT32_MAX), 1, model.encoder.max_length()));
}

InputShape choose_shape(const TextModel& model) {
  const ExportRequest& request = model.request;
  const Task task = model.manifest.task;
  const int32_t longest = model.encoder.max_length();
  InputShape shape{.batch = request.batch_size.value_or(1)};
  if (task == Task::MultipleChoice) shape.choices = request.choice_count.value_or(kStoredChoices);
  if (request.sequence_length) {
    if (*request.sequence_length > longest) {
      fail(ErrorCode::BadInput,
           "--sequence-length is {}, but the model takes at most {} tokens; give that or less",
           *request.sequence_length, longest);
    }
    shape.length = *request.sequence_length;
    return shape;
  }
  // An app that classifies or embeds with one file gets the tokenizer's own limit, whoever tokenizes.
  const bool cuts_texts =
      model.parts.modules.present || task == Task::TextClassification || task == Task::FeatureExtraction;
  const int32_t limit = cuts_texts && request.layout == Layout::File ? model.manifest.max_length : longest;
  shape.length = std::min(limit, task == Task::QuestionAnswering ? kStoredAnsweringLength : kStoredLength);
  if (!request.fix_length) shape.cut_at = limit;
  return shape;
}

void describe_task(const Config& config, const SentenceModules& modules, Layout layout, Manifest& manifest) {
  if (modules.present) {
    manifest.prompts = modules.prompts;
    manifest.default_prompt = modules.default_prompt;
  }
  if (has_labels(manifest.task)) manifest.labels = read_labels(config);
  if (modules.setfit) {
    const SetFitHead::Link link = modules.setfit->link;
    manifest.score_function =
        link == SetFitHead::Link::Sigmoid ? ScoreFunction::Sigmoid : ScoreFunction::Softmax;
    manifest.scores_in_graph = layout == Layout::File || link == SetFitHead::Link::NormalizedSigmoid;
    manifest.pool_prompt = modules.pool_prompt;
  } else if (manifest.task == Task::TextClassification) {
    manifest.score_function = read_score_function(config, manifest.labels.size(), modules.activation);
    manifest.scores_in_graph = layout == Layout::File;
  } else if (manifest.task == Task::FeatureExtraction) {
    manifest.pooling = modules.poolings[0];
    manifest.similarity = modules.similarity;
    manifest.normalize = modules.normalizes();
    manifest.pool_prompt = modules.pool_prompt;
  }
}

void fit_token_types(const LoadedTokenizer& tokenizer, EncoderSpec& encoder) {
  auto& embeddings = encoder.embeddings;
  // XLM looks types up among its words. Given none, it adds no vector, where the others add that of type 0.
  if (!tokenizer.gives_types && embeddings.types == embeddings.words) embeddings.type_count = 0;
  if (tokenizer.gives_types && embeddings.type_count > 1) embeddings.takes_types = true;
}

void describe_tokenizer(const TokenizerSpec& spec, const EncoderSpec& encoder, Manifest& manifest,
                        Reporter& reporter) {
  if (const size_t needed = spec.single_template.size(); manifest.max_length < needed) {
    fail(
        ErrorCode::BadInput,
        "a length of {} leaves no room for text beside the special tokens; give --sequence-length {} or more",
        manifest.max_length, needed);
  }
  if (spec.tokens.size() > encoder.embeddings.vocabulary) {
    reporter.warn(fmt::format(
        "the tokenizer has {} tokens and the model only {}, so a text with one of the others will be refused",
        spec.tokens.size(), encoder.embeddings.vocabulary));
  }
  manifest.tokenizer = serialize_tokenizer(spec);
  if (!manifest.pair_form.empty()) {
    const std::string empty_chat = io::join(manifest.pair_form, "");
    const size_t needed = Tokenizer(manifest.tokenizer).encode(empty_chat).size();
    if (manifest.max_length <= needed) {
      fail(ErrorCode::BadInput,
           "a length of {} leaves no room for text beside the reranker's chat of {} tokens; give a larger "
           "--sequence-length",
           manifest.max_length, needed);
    }
  }
  if (spec.special_ids.mask >= 0) manifest.mask_token = spec.tokens.at(spec.special_ids.mask);
}

int32_t choose_pad_id(const TextModel& model) {
  const int32_t vocabulary = model.encoder.embeddings.vocabulary;
  if (const std::optional<int32_t> given = model.request.pad_id) {
    if (*given < vocabulary) return *given;
    fail(ErrorCode::BadInput, "--pad-token-id is {}, but the model's ids end at {}", *given, vocabulary - 1);
  }
  int64_t id = model.tokenizer ? model.tokenizer->spec.special_ids.pad : -1;
  if (id < 0) id = model.parts.files.config().integer("pad_token_id", 0);
  return id >= 0 && id < vocabulary ? static_cast<int32_t>(id) : 0;  // the mask hides it, so any id will do
}

}  // namespace

Graph convert_text_model(ModelParts& parts, EncoderSpec encoder, const ExportRequest& request,
                         Manifest& manifest, Reporter& reporter) {
  check_sizes(encoder);
  TextModel model{request, parts, manifest, std::move(encoder), load_tokenizer(parts.files)};
  if (model.tokenizer) fit_token_types(*model.tokenizer, model.encoder);
  WeightStore weights = open_weights(parts, model.encoder);
  add_answer_head(model, weights);
  return finish_text_model(model, weights, reporter);
}

Graph finish_text_model(TextModel& model, WeightStore& weights, Reporter& reporter) {
  const ExportRequest& request = model.request;
  ModelParts& parts = model.parts;
  Manifest& manifest = model.manifest;
  const SentenceModules& modules = parts.modules;
  manifest.task = Task::TextClassification;
  if (!modules.setfit) {
    const std::optional<Task> wanted = modules.present ? request.task.value_or(modules.task) : request.task;
    model.head = choose_head(parts.files.config(), model.encoder, weights, wanted);
    manifest.task = model.head == nullptr ? Task::FeatureExtraction : model.head->task;
  }
  if (parts.adapter && manifest.task == Task::FillMask)
    refuse_adapted_tied_table(*parts.adapter, model.encoder);
  if (has_labels(manifest.task)) fit_labels(parts, weights, model.head, request.labels);
  describe_task(parts.files.config(), modules, request.layout, manifest);
  if (modules.uses_chat && manifest.task == Task::TextClassification)
    read_chat_template(parts.files, manifest);
  manifest.pad_id = choose_pad_id(model);
  manifest.max_length = request.sequence_length.value_or(text_limit(model));
  model.shape = choose_shape(model);
  manifest.choice_count = model.shape.choices.value_or(0);

  Graph graph = build_text_graph(model, weights);
  if (request.task != Task::FeatureExtraction) weights.refuse_unused(spare_modules(model.encoder));
  if (model.tokenizer) {
    if (!model.tokenizer->warning.empty()) reporter.warn(model.tokenizer->warning);
    describe_tokenizer(model.tokenizer->spec, model.encoder, manifest, reporter);
  } else {
    reporter.warn(
        "the checkpoint has no tokenizer, so the file is a bare graph that takes token ids; save the "
        "tokenizer beside the model to include it");
  }
  return graph;
}

}  // namespace textlite::exporter
