#include "tools/train/ngram_classifier.h"

#include <algorithm>
#include <cmath>

#include "device/tasks/manifest.h"

namespace textlite::train {
namespace {

/// What `Features::add_to` computes in the graph.
void embed_text(const NGramClassifier& classifier, const Encoded& text,
                std::span<const ngrams::CodebookTable> views, std::vector<int32_t>& ids, float* out) {
  for (int32_t group = 0; group < views.size(); ++group) {
    ids.resize(text.count);
    classifier.features->write_ids(text, group, ids.data());
    std::erase(ids, 0);
    if (const std::vector<int16_t>& index = classifier.tables[group].index; !index.empty()) {
      for (int32_t& id : ids) id = index[id];
    }
    views[group].mean_of_rows(ids, out);
    const float scale = static_cast<float>(ids.size()) / std::sqrt(static_cast<float>(text.count));
    for (int64_t i = 0; i < views[group].columns(); ++i) *out++ *= scale;
  }
}

}  // namespace

NGramClassifier NGramClassifier::blank(std::shared_ptr<const Features> features, int32_t width, int32_t block,
                                       int32_t labels) {
  NGramClassifier classifier{.features = std::move(features)};
  for (const Group& group : classifier.features->groups()) {
    classifier.tables.push_back(
        {std::vector<int16_t>(group.kept > 0 ? group.buckets + 1 : 0),
         {width, block, std::vector<uint8_t>(size_t{1} * group.rows() * width / block),
          std::vector<float>(CodedTable::kEntries * block)}});
  }
  const auto inputs = static_cast<int32_t>(classifier.tables.size()) * width;
  classifier.head = {inputs, labels, std::vector<float>(inputs * labels), std::vector<float>(labels)};
  return classifier;
}

void NGramClassifier::predict(const std::vector<std::string>& texts, const Rows& rows, ThreadPool& threads,
                              HeldOut& held_out) const {
  constexpr int64_t kRowsAtOnce = 128;
  std::vector<ngrams::CodebookTable> views;
  views.reserve(tables.size());
  for (const GroupTable& group : tables) views.push_back(group.table.view());
  const size_t earlier_rows = held_out.rows.size();
  held_out.rows.insert(held_out.rows.end(), rows.begin(), rows.end());
  held_out.logits.resize(held_out.rows.size() * head.outputs);

  threads.for_each((std::ssize(rows) + kRowsAtOnce - 1) / kRowsAtOnce, [&](int64_t part, int) {
    const int64_t first = part * kRowsAtOnce;
    const int64_t count = std::min(kRowsAtOnce, std::ssize(rows) - first);
    std::vector<float> inputs(count * head.inputs);
    Encoded text;
    std::vector<int32_t> ids;
    for (int64_t i = 0; i < count; ++i) {
      features->encode(texts[rows[first + i]], text);
      embed_text(*this, text, views, ids, &inputs[i * head.inputs]);
    }
    head.apply(inputs.data(), count, &held_out.logits[(earlier_rows + first) * head.outputs]);
  });
}

ModelFile model_file_of(const NGramClassifier& classifier, const Objective& objective,
                        mediapipe::AppDescription description) {
  GraphBuilder graph;
  objective.add_output(graph,
                       classifier.head.add_to(graph, classifier.features->add_to(graph, classifier.tables)));
  ModelFile model = model_of(std::move(graph).finish());
  classifier.features->describe_input(description);
  description.labels = {{.labels = objective.corpus().names}};
  mediapipe::attach(description, model);
  // What MediaPipe's metadata cannot say.
  write_manifest(
      {.task = Task::TextClassification,
       .labels = objective.corpus().multi_label ? objective.corpus().names : std::vector<std::string>(),
       .score_function = objective.corpus().multi_label ? ScoreFunction::Sigmoid : ScoreFunction::Softmax,
       .scores_in_graph = true,
       .composes_text = true},
      model);
  return model;
}

}  // namespace textlite::train
