// A .tflite file from its bytes to an answer, for text and for tensors, with and without fusion.

#include "device/graph/string_tensor.h"
#include "device/tasks/session.h"
#include "device/tasks/values.h"
#include "device/tflite/reader.h"
#include "harness.h"

namespace textlite::fuzz {
namespace {

/// Larger inputs show nothing new, and take the time of thousands.
constexpr int64_t kMostFedElements = 1 << 14;

/// Zeros and ones, which suit ids, masks and numbers alike.
TensorValue tensor_for(const Port& port) {
  Shape shape = port.tensor.shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (port.is_free(axis)) shape[axis] = axis == 1 ? 3 : 2;
  }
  if (port.tensor.type == DType::String) {
    return TensorValue{DType::String, shape, make_string_tensor(std::vector(shape.count(), kText))};
  }
  std::vector<double> values(shape.count(), 1);
  for (size_t index = 2; index < values.size(); index += 3) values[index] = 0;
  return tensor_of(values, shape, port.tensor);
}

void run_on_tensors(Session& session) {
  std::vector<TensorValue> inputs;
  for (const Port& port : session.model().description().inputs) inputs.push_back(tensor_for(port));
  for (const TensorView& output : session.executor().run(views_of(inputs))) {
    touch({static_cast<const char*>(output.data), output.bytes});
  }
}

void run_on_examples(Session& session) {
  const Description& model = session.model().description();
  Example example{.text = "A good " + model.manifest.mask_token + " Zoë",
                  .choices = {"film", "not"},
                  .image = {3, 2, std::vector<uint8_t>(18, 200)}};
  if (model.takes_pairs()) example.pair = "it is";
  std::vector<Example> examples(2, example);
  examples[1].text += kText;
  session.predict_all(examples);
}

bool load_and_run(const ModelFile& file, PlanOptions options) {
  Session session(Model(file, {}, options));
  for (const Port& port : session.model().description().inputs) {
    if (port.tensor.shape.count() > kMostFedElements) return false;
  }
  // Weights are packed on the second run.
  const bool takes_tensors = may_exhaust_memory([&] { run_on_tensors(session); });
  return may_exhaust_memory([&] { run_on_examples(session); }) || takes_tensors;
}

}  // namespace

bool use_model(const Bytes& input) {
  const ModelFile file = read_tflite(input);
  // Small graphs are cheap enough to run both ways. Fusion would refuse many before a kernel saw them.
  constexpr size_t kMostUnfusedOperators = 12;
  if (file.graphs[0].operators.size() <= kMostUnfusedOperators) {
    succeeds([&] { load_and_run(file, {.fuse = false}); });
  }
  return load_and_run(file, {});
}

}  // namespace textlite::fuzz
