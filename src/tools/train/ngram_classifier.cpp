#include "tools/train/ngram_classifier.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "device/base/error.h"
#include "device/tasks/manifest.h"
#include "tools/train/coverage.h"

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

}  // namespace

const std::vector<int32_t>& Features::ids_of(const Encoded& encoded, int32_t group,
                                             std::vector<int32_t>& ids) const {
  ids.resize(count(encoded, group));
  write_ids(encoded, group, ids.data());
  return ids;
}

int32_t length_limit_for(const Corpus& corpus) {
  constexpr size_t kLowestLimit = 1024;
  constexpr size_t kHighestLimit = 1 << 20;
  size_t longest = 0;
  for (const std::string& text : corpus.texts) longest = std::max(longest, text.size());
  return static_cast<int32_t>(std::bit_ceil(std::clamp(2 * longest, kLowestLimit, kHighestLimit)));
}

std::vector<int64_t> estimate_distinct(const Features& features, const Corpus& corpus) {
  const std::vector<Group>& groups = features.groups();
  auto bitmaps = io::transformed(
      groups, [](const Group& group) { return std::vector<uint64_t>(group.buckets / 64 + 1); });
  Encoded encoded;
  std::vector<int32_t> ids;
  for (const std::string& text : corpus.texts) {
    features.encode(text, encoded);
    for (int32_t group = 0; group < std::ssize(groups); ++group) {
      uint64_t* const seen = bitmaps[group].data();
      for (const uint32_t id : features.ids_of(encoded, group, ids))
        seen[id / 64] |= uint64_t{1} << (id % 64);
    }
  }
  std::vector<int64_t> counts;
  for (const std::vector<uint64_t>& seen : bitmaps) {
    const double buckets = groups[counts.size()].buckets;
    double empty = buckets;
    for (const uint64_t word : seen) empty -= std::popcount(word);
    counts.push_back(std::llround(buckets * std::log(buckets / std::max(empty, 1.0))));
  }
  return counts;
}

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

NGramClassifier NGramClassifier::blank(std::shared_ptr<const Features> features, int32_t width, int32_t block,
                                       int32_t labels) {
  NGramClassifier classifier(std::move(features));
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

void NGramClassifier::write_logits(const std::vector<std::string>& texts, std::span<const uint32_t> rows,
                                   float* logits) const {
  const auto views = io::transformed(tables, [](const GroupTable& group) { return group.table.view(); });
  std::vector<float> inputs(rows.size() * head.inputs);
  float* input = inputs.data();
  Encoded encoded;
  std::vector<int32_t> ids;
  for (const uint32_t row : rows) {
    features->encode(texts[row], encoded);
    for (int32_t group = 0; group < std::ssize(views); ++group) {
      features->ids_of(encoded, group, ids);
      if (const std::vector<int16_t>& index = tables[group].index; !index.empty()) {
        for (int32_t& id : ids) id = index[id];
      }
      views[group].sum_of_rows(ids, input);
      const float scale = 1 / std::sqrt(static_cast<float>(std::max<size_t>(ids.size(), 1)));
      for (int64_t i = 0; i < views[group].columns(); ++i) *input++ *= scale;
    }
  }
  head.apply(inputs.data(), std::ssize(rows), logits);
}

void NGramModel::predict(const std::vector<std::string>& texts, const Rows& rows, ThreadPool& threads,
                         HeldOut& held_out) const {
  constexpr size_t kRowsAtOnce = 128;
  const size_t earlier_rows = held_out.rows.size();
  held_out.rows.insert(held_out.rows.end(), rows.begin(), rows.end());
  held_out.logits.resize(held_out.rows.size() * outputs());
  threads.for_each(
      static_cast<int64_t>((rows.size() + kRowsAtOnce - 1) / kRowsAtOnce), [&](int64_t part, int) {
        const size_t first = part * kRowsAtOnce;
        write_logits(texts, std::span(rows).subspan(first, std::min(kRowsAtOnce, rows.size() - first)),
                     &held_out.logits[(earlier_rows + first) * outputs()]);
      });
}

ModelFile model_file_of(const NGramModel& model, const FileParts& parts) {
  GraphBuilder graph;
  const TensorId input = model.features->add_input(graph);
  parts.answers.add_output(graph, model.add_logits(graph, input),
                           [&](TensorId shares) { return parts.coverage->add_to(graph, input, shares); });
  ModelFile file = model_of(std::move(graph).finish());
  mediapipe::AppDescription description = parts.description;
  Manifest manifest;
  parts.answers.describe(manifest);
  model.features->describe(description, manifest);
  description.labels = {{.labels = manifest.labels}};
  mediapipe::attach(description, file);
  if (manifest.score_function == ScoreFunction::Softmax)
    manifest.labels.clear();  // MediaPipe's metadata has them
  write_manifest(manifest, file);
  return file;
}

}  // namespace textlite::train
