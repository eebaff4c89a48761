#include "tools/train/encoder_graph.h"

#include <algorithm>
#include <cmath>

#include "device/base/columns.h"
#include "device/tokenize/tokenizer.h"
#include "tools/mediapipe/vocabulary.h"

namespace textlite::train {
namespace {

TensorId add_input_like(GraphBuilder& builder, const Tensor& tensor) {
  const bool has_free_length = tensor.signature && (*tensor.signature)[1] < 0;
  return builder.input(tensor.name, tensor.type, tensor.shape,
                       has_free_length ? std::optional(1) : std::nullopt);
}

/// The first tensors of `tail` are its inputs, which become these of the encoder. Its output replaces the
/// encoder's.
void append_graph(Graph tail, const std::vector<TensorId>& inputs, ModelFile& encoder) {
  Graph& graph = encoder.graphs[0];
  std::vector<TensorId> new_ids = inputs;
  for (Tensor& tensor : std::span(tail.tensors).subspan(inputs.size()))
    new_ids.push_back(graph.add(std::move(tensor)));
  for (Operator& op : tail.operators) {
    for (TensorId& id : op.inputs) id = id == kNoTensor ? id : new_ids[id];
    op.outputs[0] = new_ids[op.outputs[0]];
    graph.operators.push_back(std::move(op));
  }
  graph.outputs = {new_ids[tail.outputs[0]]};
  encoder.signatures[0].outputs = {{graph.tensors[graph.outputs[0]].name, graph.outputs[0]}};
}

/// Spells the separator as a rare mark, which then stands for nothing else. Returns its id.
std::optional<int32_t> spell_separator(Manifest& manifest) {
  const TokenizerSpec plain = parse_tokenizer(manifest.tokenizer);
  const std::string separator(1, kColumnSeparator);
  const auto respelt = [&](const std::string& mark) {
    TokenizerSpec spec = plain;
    spec.normalizers.insert(spec.normalizers.begin(), {StepKind::Replace, separator, " " + mark + " "});
    if (!mark.empty() && mark != separator)
      spec.normalizers.insert(spec.normalizers.begin(), {StepKind::Replace, mark, " "});
    return serialize_tokenizer(spec);
  };
  const Tokenizer tokenizer(manifest.tokenizer);
  const auto ids_of = [&](const std::string& text) {
    return tokenizer.encode(text, {.add_special_tokens = false}).ids;
  };
  // Only byte-level tokenizers keep the separator itself.
  for (const char* mark : {separator.c_str(), "¶", "§", "¦", "|", "~", "^", ";", "!"}) {
    const std::vector<int32_t> ids = ids_of(fmt::format("a {}", mark));
    if (ids.empty() || ids.back() == plain.unknown_id || std::ranges::count(ids_of("a  . "), ids.back()) > 0)
      continue;
    manifest.tokenizer = respelt(mark);
    return ids.back();
  }
  manifest.tokenizer = respelt("");
  return std::nullopt;
}

/// What the exporter pools: [batch, length, width].
TensorId find_token_states(const Graph& graph) {
  const auto is_in_pooling = [&](TensorId id) {
    return graph.tensors[id].name.find("pooling/") != std::string::npos;
  };
  for (const Operator& op : graph.operators) {
    const TensorId first = op.input(0);
    if (first == kNoTensor || op.outputs.empty() || !is_in_pooling(op.outputs[0]) || is_in_pooling(first))
      continue;
    const Tensor& tensor = graph.tensors[first];
    if (tensor.type == DType::Float32 && tensor.shape.rank() == 3 && tensor.shape[2] > 1) return first;
  }
  return kNoTensor;
}

/// The result of each layer's last operator, by the exporter's names.
std::vector<TensorId> layer_outputs(const Graph& graph) {
  std::vector<TensorId> outputs;
  for (const Operator& op : graph.operators) {
    const auto is_in_layer = [&](size_t layer) {
      return !op.outputs.empty() &&
             graph.tensors[op.outputs[0]].name.starts_with(fmt::format("layer.{}/", layer));
    };
    if (is_in_layer(outputs.size())) outputs.push_back(kNoTensor);
    if (!outputs.empty() && is_in_layer(outputs.size() - 1)) outputs.back() = op.outputs[0];
  }
  return outputs;
}

void drop_unused(ModelFile& model) {
  drop_unused_operators(model.graphs[0], model.graphs[0].operators);
  drop_unused_tensors(model);
}

TensorId add_layer_of_zeros(GraphBuilder& builder, TensorId input, std::vector<float> bias) {
  const auto outputs = static_cast<int32_t>(bias.size());
  const Shape shape{outputs, builder.shape(input)[-1]};
  const TensorId weights = builder.floats("weights", shape, std::vector<float>(shape.count()));
  return builder.fully_connected(input, weights, builder.floats("bias", {outputs}, std::move(bias)));
}

}  // namespace

bool pool_by_column(int32_t columns, ModelFile& encoder, Manifest& manifest) {
  const std::optional<int32_t> separator = spell_separator(manifest);
  write_manifest(manifest, encoder);
  const Graph& graph = encoder.graphs[0];
  const TensorId states = find_token_states(graph);
  if (!separator || states == kNoTensor) return false;
  const auto closed = std::ranges::find(graph.tensors, mediapipe::kClosedIdsName, &Tensor::name);
  const bool is_closed = closed != graph.tensors.end();
  const std::vector<TensorId> inputs = {
      graph.outputs[0], states,
      is_closed ? static_cast<TensorId>(closed - graph.tensors.begin()) : graph.inputs[0]};

  GraphBuilder builder;
  for (const TensorId input : inputs) add_input_like(builder, graph.tensors[input]);
  {
    const GraphBuilder::Scope scope(builder, "columns");
    const TensorId ids =
        is_closed || !builder.tensor(2).signature ? 2 : builder.slice(2, 1, 0, manifest.max_length);
    const auto token = [&](std::string_view name, int32_t id) {
      return builder.constant(fmt::format("{}{}", mediapipe::kTokenIdsPrefix, name), DType::Int32, {1},
                              Bytes::own(std::vector{id}));
    };
    const auto where = [&](OpCode comparison, TensorId values, TensorId value) {
      return builder.cast(builder.apply(comparison, {values, value}, {}, DType::Bool), DType::Int32);
    };
    const auto unit = [&](TensorId vector) { return builder.apply(OpCode::L2Normalization, {vector}); };
    // MediaPipe pads with 0, and so does a graph that adds a prompt.
    const TensorId is_real = builder.mul(where(OpCode::NotEqual, ids, token("padding", manifest.pad_id)),
                                         where(OpCode::NotEqual, ids, builder.integer(0)));
    const TensorId is_separator = where(OpCode::Equal, ids, token("separator", *separator));
    const TensorId later_separators = builder.apply(OpCode::Cumsum, {is_separator, builder.integer(1)},
                                                    {.exclusive = true, .reverse = true});
    const TensorId from_end =
        builder.apply(OpCode::Minimum, {later_separators, builder.integer(columns - 1)});
    std::vector<TensorId> parts = {unit(0)};
    for (int32_t later = columns - 1; later >= 0; --later) {
      const TensorId is_own = builder.mul(where(OpCode::Equal, from_end, builder.integer(later)), is_real);
      const TensorId factors =
          builder.reshape(builder.cast(is_own, DType::Float32), {builder.shape(1)[0], -1, 1});
      parts.push_back(unit(builder.reduce(OpCode::Sum, builder.mul(1, factors), 1, false)));
    }
    builder.output("column_vectors", builder.concatenate(parts, 1));
  }
  append_graph(std::move(builder).finish(), inputs, encoder);
  return true;
}

void append_head(const VectorHead& head, ModelFile& encoder) {
  const TensorId vector = encoder.graphs[0].outputs[0];
  GraphBuilder builder;
  {
    const GraphBuilder::Scope scope(builder, "head");
    head.add_to(builder, add_input_like(builder, encoder.graphs[0].tensors[vector]));
  }
  append_graph(std::move(builder).finish(), {vector}, encoder);
}

void append_tuning_head(std::vector<float> bias, ModelFile& encoder) {
  Graph& graph = encoder.graphs[0];
  const TensorId vector = graph.outputs[0];
  GraphBuilder builder;
  {
    const GraphBuilder::Scope scope(builder, "head");
    const TensorId unit =
        builder.apply(OpCode::L2Normalization, {add_input_like(builder, graph.tensors[vector])});
    // With a mean square of 1, one rate suits every encoder.
    const TensorId scaled =
        builder.mul(unit, builder.scalar(std::sqrt(static_cast<float>(builder.shape(unit)[-1]))));
    builder.output("logits", add_layer_of_zeros(builder, scaled, std::move(bias)));
  }
  const size_t first_operator = graph.operators.size();
  append_graph(std::move(builder).finish(), {vector}, encoder);
  graph.outputs.push_back(graph.operators[first_operator].outputs[0]);
}

void append_tagging_head(int32_t tags, ModelFile& encoder) {
  const TensorId states = find_token_states(encoder.graphs[0]);
  if (states == kNoTensor)
    fail(ErrorCode::Unsupported, "this encoder has no vector for each token, so it cannot tag; give another");
  GraphBuilder builder;
  {
    const GraphBuilder::Scope scope(builder, "head");
    const TensorId input = add_input_like(builder, encoder.graphs[0].tensors[states]);
    builder.output("logits", add_layer_of_zeros(builder, input, std::vector<float>(tags)));
  }
  append_graph(std::move(builder).finish(), {states}, encoder);
  drop_unused(encoder);
}

void append_to_output(FunctionRef<void(GraphBuilder&, TensorId)> add_output, ModelFile& model) {
  const TensorId output = model.graphs[0].outputs[0];
  GraphBuilder builder;
  {
    const GraphBuilder::Scope scope(builder, "scores");
    add_output(builder, add_input_like(builder, model.graphs[0].tensors[output]));
  }
  append_graph(std::move(builder).finish(), {output}, model);
}

int32_t state_width(const Graph& encoder) {
  const std::vector<TensorId> layers = layer_outputs(encoder);
  return encoder.tensors[layers.empty() ? encoder.outputs[0] : layers.back()].shape[-1];
}

int64_t count_layers(const Graph& encoder) { return std::ssize(layer_outputs(encoder)); }

ModelFile with_first_layers(ModelFile encoder, int64_t layers) {
  const std::vector<TensorId> outputs = layer_outputs(encoder.graphs[0]);
  for (Operator& op : encoder.graphs[0].operators)
    std::ranges::replace(op.inputs, outputs.back(), outputs.at(layers - 1));
  drop_unused(encoder);
  return encoder;
}

}  // namespace textlite::train
