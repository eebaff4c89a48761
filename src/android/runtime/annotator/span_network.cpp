#include "android/runtime/annotator/span_network.h"

#include "android/runtime/softmax.h"
#include "device/base/error.h"
#include "device/tflite/reader.h"

namespace textlite::android {
namespace {

/// Android's files leave the input's shape to the caller.
Graph graph_for_batches(const Bytes& tflite, size_t span_size) {
  Graph graph = std::move(read_tflite(tflite).graphs.at(0));
  if (graph.inputs.size() != 1 || graph.outputs.size() != 1 ||
      graph.tensors[graph.inputs[0]].type != DType::Float32 || graph.tensors[graph.inputs[0]].is_constant()) {
    fail(ErrorCode::Damaged, "it must have one float input and one output");
  }
  const int32_t width = checked_option("the size of its input", static_cast<int32_t>(span_size), 1, 1 << 16);
  graph.tensors[graph.inputs[0]].shape = {1, width};
  graph.tensors[graph.inputs[0]].signature = Shape{-1, width};
  return graph;
}

}  // namespace

SpanNetwork::SpanNetwork(const Bytes& tflite, const FlatTable& feature_options, const BucketTable& table,
                         size_t outputs)
    : features_(feature_options, table),
      plan_(graph_for_batches(tflite, features_.span_size())),
      outputs_(outputs) {
  ThreadPool this_thread;
  Executor executor(plan_, this_thread);
  run(std::vector<float>(features_.span_size()), executor);
}

std::span<const float> SpanNetwork::run(std::span<const float> span_vectors, Executor& executor) const {
  const auto width = static_cast<int32_t>(features_.span_size());
  const auto count = static_cast<int32_t>(span_vectors.size() / width);
  const TensorView input{DType::Float32, {count, width}, span_vectors.data(), span_vectors.size_bytes()};
  const TensorView& output = executor.run({&input, 1})[0];
  if (output.type != DType::Float32 || output.shape != Shape{count, static_cast<int32_t>(outputs_)}) {
    fail(ErrorCode::Damaged, "its output is {}, where {} floats for each of {} spans are needed",
         output.shape.to_string(), outputs_, count);
  }
  check_logits(output.as<float>());
  return output.as<float>();
}

}  // namespace textlite::android
