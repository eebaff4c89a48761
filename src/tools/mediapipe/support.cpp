#include "tools/mediapipe/support.h"

#include <algorithm>
#include <array>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tokenize/tokenizer.h"
#include "tools/mediapipe/metadata_writer.h"
#include "tools/mediapipe/vocabulary.h"

namespace textlite::mediapipe {
namespace {

constexpr size_t kComparedAddedTokens = 20;

/// One for each way in which tokenizers are known to differ. A text is short, since an unknown token voids
/// it.
constexpr std::string_view kComparedTexts[] = {
    "the world",  "don't",    "café", "École",   "Москва",   "well-known, e.g.",
    "(a)",        "3.5",      "1984", "a  b\tc", "a\u00A0b", "a\u00ADb",
    "cafe\u0301", "Ω",        "ﬁne",  "“a”",     "a…",       "我们",
    "今天",       "がっこう", "한국", "हिन्दी"};

bool is_cased(const Tokenizer& tokenizer) {
  return std::ranges::any_of(std::array{"The", "A", "Paris"}, [&](const char* word) {
    return tokenizer.encode(word).ids != tokenizer.encode(utf8::fold_case(word)).ids;
  });
}

/// What can be told without packing a tokenizer.
std::string plain_difference(const Manifest& manifest, const TokenizerSpec& spec) {
  if (scores_pairs(manifest)) return std::string(kPairDifference);
  if (is_cased(Tokenizer(manifest.tokenizer))) return std::string(kCaseDifference);
  if (manifest.task == Task::QuestionAnswering) {
    return "it reads only the start of a long context, and picks an answer by other rules";
  }
  return spec.truncate_left ? "it cuts off the end of a long text, and this model the start" : "";
}

std::vector<std::string> texts_to_compare(const TokenizerSpec& spec) {
  std::vector<std::string> texts(std::begin(kComparedTexts), std::end(kComparedTexts));
  for (size_t count = 0; const AddedToken& added : spec.added_tokens) {
    if (added.special || ++count > kComparedAddedTokens) continue;
    const std::string& token = spec.tokens[added.id];
    texts.insert(texts.end(), {token, "a " + token + " a", "a" + token + "s"});
  }
  return texts;
}

std::string spelling_of(const std::vector<int32_t>& ids, const Tokenizer& tokenizer) {
  std::string text;
  for (size_t i = 1; i + 1 < ids.size(); ++i) text.append(" ").append(tokenizer.token(ids[i]));
  return text;
}

std::string token_difference(const ModelFile& model, const Manifest& manifest, const TokenizerSpec& spec,
                             const MediaPipeTokenizer& packed) {
  const std::string prompt(default_prompt_of(manifest));
  const std::vector<int32_t> opening = GraphServices::of(model.graphs[0]).adds_prompt && !packed.find("[CLS]")
                                           ? prompt_opening(manifest, spec)
                                           : std::vector<int32_t>();
  const Tokenizer exact(manifest.tokenizer);
  if (opening.empty() && exact.encode(prompt).size() > 2)
    return fmt::format("it does not add the prompt \"{}\"", prompt);
  if (!manifest.pool_prompt && !opening.empty() && exact.encode(prompt).size() != opening.size() + 1) {
    return "it pools a token that this model counts as part of the prompt";
  }
  for (const std::string& text : texts_to_compare(spec)) {
    const std::vector<int32_t> wanted = exact.encode(prompt + text).ids;
    std::vector<int32_t> seen = packed.encode_bert(text, std::nullopt).ids;
    if (!opening.empty()) seen.insert(seen.erase(seen.begin()), opening.begin(), opening.end());
    if (seen == wanted ||
        std::ranges::count(wanted, spec.unknown_id) > std::ranges::count(opening, spec.unknown_id)) {
      continue;
    }
    return fmt::format("for \"{}\" it gives the model{}, not{}", text, spelling_of(seen, exact),
                       spelling_of(wanted, exact));
  }
  return "";
}

/// Nothing where the answers would differ, unless MediaPipe is the target.
std::optional<BertInput> app_tokenizer_for(const ModelFile& model, const Manifest& manifest, bool is_target) {
  const TokenizerSpec spec = parse_tokenizer(manifest.tokenizer);
  if (!is_target && !(why_inexpressible(spec).empty() && plain_difference(manifest, spec).empty()))
    return std::nullopt;
  const Bytes file = sentencepiece_for(spec, GraphServices::of(model.graphs[0]));
  if (!is_target && !token_difference(model, manifest, spec, MediaPipeTokenizer::sentencepiece(file)).empty())
    return std::nullopt;
  return BertInput{.sentencepiece = NamedBytes{"sentencepiece.model", file}};
}

}  // namespace

bool scores_pairs(const Manifest& manifest) {
  if (manifest.task != Task::TextClassification || manifest.tokenizer.empty()) return false;
  const auto has_label = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(manifest.labels, [&](const std::string& label) {
      return std::ranges::find(names, utf8::fold_case(label)) != names.end();
    });
  };
  const size_t count = manifest.labels.size();
  return has_label({"entailment", "contradiction"}) ||
         (count == 2 && has_label({"equivalent", "paraphrase", "duplicate"})) ||
         (count == 1 && has_label({"label_0", "0", "score", "relevance", "similarity"}));
}

std::string input_difference(const ModelFile& model, const Manifest& manifest, const TokenizerSpec& spec,
                             const MediaPipeTokenizer* packed) {
  if (std::string plain = plain_difference(manifest, spec); !plain.empty()) return plain;
  return token_difference(model, manifest, spec,
                          packed != nullptr ? *packed
                                            : MediaPipeTokenizer::sentencepiece(sentencepiece_for(
                                                  spec, GraphServices::of(model.graphs[0]))));
}

void add_support(ModelFile& model, bool is_target) {
  const std::optional<Manifest> manifest = read_manifest(model);
  if (!manifest) return;
  const Graph& graph = model.graphs[0];
  std::optional<metadata::ModelInfo> info = metadata::read(model);
  const bool takes_images = graph.inputs.size() == 1 && graph.tensors[graph.inputs[0]].shape.rank() == 4 &&
                            !manifest->image.channels_first;
  const auto is_int32 = [&](TensorId id) { return graph.tensors[id].type == DType::Int32; };
  const bool takes_texts =
      graph.inputs.size() == 3 && std::ranges::all_of(graph.inputs, is_int32) && !manifest->tokenizer.empty();
  const bool has_task = is_app_task(manifest->task);
  if (info && !takes_texts) return;
  if (!has_task || !(takes_images || takes_texts)) {
    if (!is_target) return;
    fail(ErrorCode::Unsupported, "MediaPipe cannot run this model, because {}; leave out --target",
         has_task ? "it needs one .tflite file with a tokenizer"
                  : fmt::format("it has no task for {}", name_of(manifest->task)));
  }

  if (takes_images && manifest->image.shortest_edge > 0 && !is_target) return;

  AppDescription description{.task = manifest->task, .input = ImageInput()};
  if (takes_texts) {
    const std::optional<BertInput> input = app_tokenizer_for(model, *manifest, is_target);
    if (info) {  // keeps what a user may have added: translations, calibration and notices
      info->graphs[0].input_units.clear();
      if (input) describe_inputs(*input, info->graphs[0], model);
      return store_metadata(std::move(*info), model);
    }
    // LiteRT's CompiledModel, with or without MediaPipe, resizes only inputs with this mark.
    for (const TensorId id : graph.inputs) model.graphs[0].tensors[id].has_rank = true;
    if (!input) return;
    description.input = *input;
  }
  if (!manifest->labels.empty()) description.labels = {{.labels = manifest->labels}};
  attach(description, model);
}

}  // namespace textlite::mediapipe
