#include "tools/export/setfit.h"

#include <charconv>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/export/heads.h"

namespace textlite::exporter {
namespace {

/// Whether there is a model card, and it is not one of those that SetFit writes.
bool card_rules_out_setfit(const Checkpoint& checkpoint) {
  try {
    return utf8::fold_case(checkpoint.read("README.md").text()).find("setfit") == std::string::npos;
  } catch (const Error&) {
    return false;
  }
}

/// sentence-transformers never asks for the head, so without the hub its cache tells only by the model card.
bool has_setfit_head(const Checkpoint& checkpoint) {
  try {
    return checkpoint.has(kSetFitHeadFile);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Io || !card_rules_out_setfit(checkpoint)) throw;
    return false;
  }
}

/// SetFit takes a class that is a number as an index into its list of labels.
std::vector<std::string> setfit_labels(const SetFitHead& head, const std::optional<Config>& listed) {
  std::vector<std::string> labels = head.classes;
  if (head.has_named_classes || !listed || listed->items().empty()) return labels;
  const std::vector<Config> names = listed->items();
  for (std::string& label : labels) {
    size_t index = names.size();
    std::from_chars(label.data(), label.data() + label.size(), index);
    if (index >= names.size())
      refuse(*listed, fmt::format("the head has a class {}, which this lacks", label));
    label = names[index].is_text() ? names[index].as_text() : names[index].to_json();
  }
  return labels;
}

}  // namespace

std::optional<SetFitClassifier> read_setfit_classifier(const Checkpoint& checkpoint) {
  if (!has_setfit_head(checkpoint)) return std::nullopt;
  const Config config = checkpoint.has(kSetFitConfigFile) ? checkpoint.config(kSetFitConfigFile)
                                                          : Config::parse("{}", kSetFitConfigFile);
  refuse_unknown_keys(config, {"labels", "normalize_embeddings"});
  const Bytes file = checkpoint.read(kSetFitHeadFile);
  SetFitHead head = in_context(checkpoint.path(kSetFitHeadFile), [&] { return read_setfit_head(file); });
  std::vector<std::string> labels = setfit_labels(head, config.find("labels"));
  return SetFitClassifier{std::move(head), std::move(labels), config.flag("normalize_embeddings", false)};
}

void output_setfit_scores(const Blocks& blocks, const SetFitClassifier& classifier, const Manifest& manifest,
                          TensorId embedding) {
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "head");
  const SetFitHead& head = classifier.head;
  if (head.width != blocks.width_of(embedding)) {
    fail(ErrorCode::Damaged, "{} takes {} values, and the embedding has {}; save the whole model again",
         kSetFitHeadFile, head.width, blocks.width_of(embedding));
  }
  if (classifier.normalizes_embedding) embedding = unit_length(blocks, embedding);
  const auto classes = static_cast<int32_t>(head.biases.size());
  const Linear layer{graph.floats("weight", {classes, head.width}, head.weights),
                     graph.floats("bias", {classes}, head.biases)};
  const TensorId logits = blocks.apply(embedding, layer);
  if (head.link != SetFitHead::Link::NormalizedSigmoid) return output_scores(graph, manifest, logits);

  // RSQRT has integer kernels, which DIV lacks.
  const TensorId sigmoids = graph.apply(OpCode::Logistic, {logits});
  const TensorId sum = graph.reduce(OpCode::Sum, sigmoids, -1, true);
  const TensorId inverse_root = graph.apply(OpCode::Rsqrt, {graph.add(sum, graph.scalar(1e-30F))});
  graph.output("probability", graph.mul(graph.mul(sigmoids, inverse_root), inverse_root));
}

}  // namespace textlite::exporter
