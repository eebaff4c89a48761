#include <cmath>

#include "device/base/error.h"
#include "device/graph/string_tensor.h"
#include "device/ngrams/codebook.h"
#include "device/ngrams/ngram_hash.h"
#include "device/runtime/operators/custom/custom_options.h"
#include "device/runtime/operators/factory.h"

// The two operators of MediaPipe's language detector, alone and fused.

namespace textlite::operators {
namespace {

ngrams::NGramHashOptions read_ngram_options(const Operator& op) {
  const CustomOptions stored(op.custom_options);
  return {
      .seed = static_cast<uint64_t>(stored.integer("seed", 0)),
      .ngram_lengths = stored.integers("ngram_lengths"),
      .vocab_sizes = stored.integers("vocab_sizes"),
      .max_splits = static_cast<int32_t>(stored.integer("max_splits", ngrams::NGramHashOptions().max_splits)),
      .lowercase_input = stored.integer("lowercase_input", 1) != 0};
}

const Tensor& constant_matrix(const Tensor& tensor, DType type) {
  require_type(tensor, {type});
  if (!tensor.is_constant() || tensor.shape.rank() != 2) {
    fail(ErrorCode::Unsupported, "the tensor '{}' must be a constant matrix", tensor.name);
  }
  return tensor;
}

struct BorrowedTable {
  ngrams::CodebookTable table;
  Bytes codes;
  Bytes codebook;
  /// The int16 row of each id, or nothing where the id is the row.
  Bytes index;
};

/// From the codes at this input, and the codebook at the next.
BorrowedTable borrow_table(const Graph& graph, const Operator& op, int input) {
  const Tensor& codes = constant_matrix(input_of(graph, op, input), DType::UInt8);
  const Tensor& codebook = constant_matrix(input_of(graph, op, input + 1), DType::Float32);
  return {{codes.data.view(), codes.shape[1], codebook.data.as<float>(), codebook.shape[1]},
          codes.data,
          codebook.data};
}

std::string_view only_text(const Frame& frame) {
  const StringTensor texts(frame.input(0));
  if (texts.size() != 1) fail(ErrorCode::BadInput, "it takes one text at a time, not {}", texts.size());
  return texts[0];
}

}  // namespace

Kernel make_ngram_hash(const Graph& graph, const Operator& op) {
  require_type(input_of(graph, op, 0), {DType::String});
  require_type(only_output_of(graph, op), {DType::Int32});
  return [hash = ngrams::NGramHash(read_ngram_options(op))](Frame& frame) {
    const std::string_view text = only_text(frame);
    const ngrams::NGramTokens tokens = hash.split(text, frame.scratch(hash.scratch_bytes(text)));
    frame.resize_output(0, {1, hash.groups(), tokens.count});
    for (int32_t group = 0; group < hash.groups(); ++group) {
      hash.write_ids(tokens, group, frame.out<int32_t>() + int64_t{group} * tokens.count);
    }
  };
}

Kernel make_kmeans_lookup(const Graph& graph, const Operator& op) {
  require_type(input_of(graph, op, 0), {DType::Int32});
  require_type(only_output_of(graph, op), {DType::Float32});
  const BorrowedTable borrowed = borrow_table(graph, op, 1);
  Shape output{1};
  output.push_back(borrowed.table.columns());
  return [borrowed, output](Frame& frame) {
    const Shape& ids = frame.input(0).shape;
    if (ids.rank() != 2 || ids[0] != 1) {
      fail(ErrorCode::Damaged, "the ids must be one row, but have the shape {}", ids.to_string());
    }
    frame.resize_output(0, output);
    borrowed.table.mean_of_rows({frame.in<int32_t>(0), static_cast<size_t>(ids[1])}, frame.out<float>());
  };
}

Kernel make_ngram_embedding(const Graph& graph, const Operator& op) {
  constexpr int kGroupOperands = 3;
  require_type(input_of(graph, op, 0), {DType::String});
  require_type(only_output_of(graph, op), {DType::Float32});
  const ngrams::NGramHash hash(read_ngram_options(op));
  if (op.inputs.size() != 1 + kGroupOperands * hash.groups()) {
    fail(ErrorCode::Damaged, "NGramHash has {} groups, but {} are unpacked", hash.groups(),
         op.inputs.size() / kGroupOperands);
  }
  std::vector<BorrowedTable> groups;
  int64_t columns = 0;
  for (int32_t group = 0; group < hash.groups(); ++group) {
    const int first = 1 + kGroupOperands * group;
    columns += groups.emplace_back(borrow_table(graph, op, first + 1)).table.columns();
    if (op.inputs[first] == kNoTensor) continue;
    groups.back().index = graph.tensors[op.inputs[first]].data;
    if (groups.back().index.as<int16_t>().size() <= hash.options().vocab_sizes[group]) {
      fail(ErrorCode::Damaged, "the index of group {} is shorter than its vocabulary", group);
    }
  }
  Shape output{1};
  output.push_back(columns);
  return [hash, groups, output](Frame& frame) {
    const std::string_view text = only_text(frame);
    const uint64_t most_ids = hash.max_tokens(text);
    auto* ids =
        reinterpret_cast<int32_t*>(frame.scratch(most_ids * sizeof(int32_t) + hash.scratch_bytes(text)));
    const ngrams::NGramTokens tokens = hash.split(text, ids + most_ids);
    const std::span rows(ids, tokens.count);
    frame.resize_output(0, output);
    float* mean = frame.out<float>();
    for (int32_t group = 0; group < hash.groups(); ++group) {
      hash.write_ids(tokens, group, ids);
      if (const auto index = groups[group].index.as<int16_t>(); !index.empty()) {
        for (int32_t& id : rows) id = index[id];
      }
      groups[group].table.mean_of_rows(rows, mean);
      mean += groups[group].table.columns();
    }
    const float root = std::sqrt(static_cast<float>(tokens.count));
    for (float& value : std::span(frame.out<float>(), mean)) value *= root;
  };
}

}  // namespace textlite::operators
