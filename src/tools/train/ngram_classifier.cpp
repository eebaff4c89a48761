#include "tools/train/ngram_classifier.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "device/base/error.h"
#include "device/tasks/manifest.h"

namespace textlite::train {
namespace {

constexpr int64_t kFewestRows = 32;
constexpr int64_t kBucketsPerKeptRow = 4;
constexpr int64_t kMostKeptRows = std::numeric_limits<int16_t>::max() - 1;
constexpr int64_t kMostBuckets = 1 << 23;

/// In a large corpus most n-grams are too rare to matter. A small one needs them all kept apart, also from
/// the many that it has not seen.
int64_t ample_buckets(int64_t distinct) {
  return std::max(
      {distinct, std::min<int64_t>(2 * distinct, 1 << 16), std::min<int64_t>(8 * distinct, 1 << 13)});
}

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

std::vector<Group> plan_groups(const TablePlan& plan, const std::vector<int64_t>& distinct) {
  const int64_t row_bytes = plan.row_bytes + (plan.pruned ? kBucketsPerKeptRow * sizeof(int16_t) : 0);
  std::vector<int64_t> wanted;
  for (const int64_t count : distinct) {
    const auto buckets = static_cast<int64_t>(static_cast<double>(ample_buckets(count)) * plan.share);
    wanted.push_back(plan.pruned ? std::min(buckets / kBucketsPerKeptRow, kMostKeptRows)
                                 : std::min(buckets, kMostBuckets));
  }
  // Groups that want little get it all, and the others share what is left equally.
  std::vector<int64_t> ascending = wanted;
  std::ranges::sort(ascending);
  int64_t left = plan.bytes / row_bytes;
  int64_t level = 0;
  for (size_t i = 0; i < ascending.size(); ++i) {
    level = std::min(ascending[i], left / static_cast<int64_t>(ascending.size() - i));
    left -= level;
  }
  return io::transformed(wanted, [&](int64_t count) {
    const auto rows = static_cast<int32_t>(std::max(std::min(count, level), kFewestRows));
    return plan.pruned ? Group{static_cast<int32_t>(rows * kBucketsPerKeptRow), rows} : Group{rows};
  });
}

TensorId add_index_lookup(GraphBuilder& graph, TensorId ids, const GroupTable& group) {
  if (group.index.empty()) return ids;
  const TensorId index = graph.constant(graph.tensor(ids).name + "/rows", DType::Int16,
                                        {static_cast<int32_t>(group.index.size())}, Bytes::own(group.index));
  return graph.cast(graph.apply(OpCode::Gather, {index, ids}), DType::Int32);
}

std::pair<TensorId, TensorId> add_table_constants(GraphBuilder& graph, const CodedTable& table,
                                                  int32_t group) {
  const TensorId codes = graph.constant(fmt::format("codes_{}", group), DType::UInt8,
                                        {table.rows(), table.codes_per_row()}, Bytes::own(table.codes));
  return {codes, graph.floats(fmt::format("codebook_{}", group), {CodedTable::kEntries, table.block},
                              table.codebook)};
}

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
  const auto views = io::transformed(tables, [](const GroupTable& group) { return group.table.view(); });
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
  description.input = classifier.features->input();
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
