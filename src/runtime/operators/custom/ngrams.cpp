#include "base/error.h"
#include "embedding/codebook.h"
#include "embedding/ngram_hash.h"
#include "graph/string_tensor.h"
#include "runtime/operators/custom/custom_options.h"
#include "runtime/operators/factories.h"

// The two operators of MediaPipe's language detector.

namespace textlite::operators {
namespace {

embedding::NGramHashOptions read_ngram_options(const Operator& op) {
  const CustomOptions stored(op.custom_options);
  embedding::NGramHashOptions options;
  options.seed = stored.integer("seed", 0);
  options.ngram_lengths = stored.integers("ngram_lengths");
  options.vocab_sizes = stored.integers("vocab_sizes");
  options.max_splits = static_cast<int32_t>(stored.integer("max_splits", options.max_splits));
  options.lowercase_input = stored.integer("lowercase_input", 1) != 0;
  return options;
}

const Tensor& constant_matrix(const Tensor& tensor, DType type) {
  require_type(tensor, {type});
  if (!tensor.is_constant() || tensor.shape.rank() != 2) {
    fail(ErrorCode::Unsupported, "the tensor '{}' must be a constant matrix", tensor.name);
  }
  return tensor;
}

}  // namespace

KernelPtr make_ngram_hash(const Graph& graph, const Operator& op) {
  require_type(input_of(graph, op, 0), {DType::String});
  require_type(only_output_of(graph, op), {DType::Int32});
  return make_kernel([hash = embedding::NGramHash(read_ngram_options(op))](Call& call) {
    const StringTensor texts(call.input(0));
    if (texts.size() != 1) fail(ErrorCode::BadInput, "it takes one text at a time, not {}", texts.size());
    const embedding::NGramTokens tokens = hash.split(texts[0], call.scratch(hash.scratch_bytes(texts[0])));
    call.resize_output(0, {1, hash.groups(), tokens.count});
    for (int32_t group = 0; group < hash.groups(); ++group) {
      hash.write_ids(tokens, group, call.out<int32_t>() + int64_t{group} * tokens.count);
    }
  });
}

KernelPtr make_kmeans_lookup(const Graph& graph, const Operator& op) {
  require_type(input_of(graph, op, 0), {DType::Int32});
  require_type(only_output_of(graph, op), {DType::Float32});
  const Tensor& codes = constant_matrix(input_of(graph, op, 1), DType::UInt8);
  const Tensor& codebook = constant_matrix(input_of(graph, op, 2), DType::Float32);
  const embedding::CodebookTable table(codes.data.view(), codes.shape[1], codebook.data.as<float>(),
                                       codebook.shape[1]);
  Shape output{1};
  output.push_back(table.columns());
  return make_kernel([table, output, borrowed = std::pair(codes.data, codebook.data)](Call& call) {
    const Shape& ids = call.input(0).shape;
    if (ids.rank() != 2 || ids[0] != 1) {
      fail(ErrorCode::Damaged, "the ids must be one row, but have the shape {}", ids.to_string());
    }
    call.resize_output(0, output);
    table.mean_of_rows({call.in<int32_t>(0), static_cast<size_t>(ids[1])}, call.out<float>());
  });
}

}  // namespace textlite::operators
