// Shows test_gradients.py what the backward pass finds on a checkpoint:
//
//   gradient_probe LAYOUT PRECISION WEIGHT_DECAY CHECKPOINT MOVED_FORWARD MOVED_BACK < texts
//
// A text is its length, its ids and its token types. The other two checkpoints differ from the first along
// one direction, which gives each of the graph's constants a direction too, however the export rearranged it.
#include <cmath>
#include <iostream>

#include "device/base/error.h"
#include "tools/export/convert.h"
#include "tools/io/json_writer.h"
#include "tools/tune/tape.h"

namespace textlite::tune {
namespace {

Graph exported_graph(const std::string& folder, const std::string& layout) {
  Reporter silent;
  const exporter::ExportRequest request{.layout = layout == "file" ? exporter::Layout::File
                                                                   : exporter::Layout::Folder};
  return exporter::convert(Checkpoint({.name = folder}, silent), request, silent).file.graphs[0];
}

std::vector<TextInputs> read_texts(const Graph& graph) {
  std::vector<TextInputs> texts;
  for (int32_t length = 0; std::cin >> length;) {
    std::vector<double> ids(length);
    std::vector<double> types(length);
    const std::vector<double> mask(length, 1);
    for (double& id : ids) std::cin >> id;
    for (double& type : types) std::cin >> type;
    TextInputs& inputs = texts.emplace_back();
    for (const TensorId id : graph.inputs) {
      const Tensor& input = graph.tensors[id];
      inputs.push_back(tensor_of(input.name == "input_ids"        ? ids
                                 : input.name == "attention_mask" ? mask
                                                                  : types,
                                 {1, length}, input));
    }
  }
  return texts;
}

/// The sum of sin(i + 1) times each text's output i. Fills in its gradient.
double loss_of(Tape& tape, const std::vector<TextInputs>& texts) {
  std::vector<const TextInputs*> batch;
  batch.reserve(texts.size());
  for (const TextInputs& text : texts) batch.push_back(&text);
  tape.forward(batch);
  const TensorId output = tape.graph().outputs[0];
  double loss = 0;
  for (int text = 0; text < tape.texts(); ++text) {
    for (int64_t i = 0; i < tape.shape(output, text).count(); ++i) {
      const auto factor = static_cast<float>(std::sin(i + 1));
      tape.gradient(output, text)[i] = factor;
      loss += factor * tape.floats(output, text)[i];
    }
  }
  return loss;
}

void probe(const std::vector<std::string>& arguments) {
  const Graph graph = exported_graph(arguments.at(3), arguments[0]);
  const Graph ahead = exported_graph(arguments.at(4), arguments[0]);
  const Graph behind = exported_graph(arguments.at(5), arguments[0]);
  const std::vector<TextInputs> texts = read_texts(graph);
  ThreadPool threads(2);
  Tape tape(graph, threads, arguments[1] == "float32" ? Precision::Float32 : fastest_precision());

  io::JsonWriter json;
  json.begin_object().field("loss", loss_of(tape, texts)).key("changes").begin_object();
  tape.backward();
  for (const Parameter& parameter : tape.parameters()) {
    const std::span<const float> to = ahead.tensors[parameter.tensor].data.as<float>();
    const std::span<const float> from = behind.tensors[parameter.tensor].data.as<float>();
    const size_t width = parameter.row_width;
    double change = 0;
    for (size_t i = 0; i < parameter.gradient.size(); ++i) {
      const size_t place = width == 0 ? i : parameter.known_rows[i / width] * width + i % width;
      change += parameter.gradient[i] * (to[place] - from[place]);
    }
    json.field(fmt::format("{}#{}", graph.tensors[parameter.tensor].name, parameter.tensor), change);
  }
  adamw_step(tape.parameters(), 1, {.rate = 1e-3F, .weight_decay = std::stof(arguments[2])}, threads);
  std::cout << json.end_object().field("loss_after_step", loss_of(tape, texts)).end_object().text();
}

}  // namespace
}  // namespace textlite::tune

int main(int count, char** arguments) {
  try {
    textlite::tune::probe({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::cerr << error.what();
    return 1;
  }
}
