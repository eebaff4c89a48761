#include "tools/train/features.h"

#include <algorithm>
#include <limits>

#include "device/base/error.h"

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
  std::vector<Group> groups;
  for (const int64_t count : wanted) {
    const auto rows = static_cast<int32_t>(std::max(std::min(count, level), kFewestRows));
    groups.push_back(plan.pruned ? Group{static_cast<int32_t>(rows * kBucketsPerKeptRow), rows}
                                 : Group{rows});
  }
  return groups;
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

}  // namespace textlite::train
