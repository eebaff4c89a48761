#include "tools/export/text_graph.h"

#include "tools/export/encoder.h"
#include "tools/export/heads.h"

namespace textlite::exporter {
namespace {

/// What PyTorch subtracts from the logits of a question's own tokens.
constexpr float kQuestionPenalty = 1e6F;

/// The graph's inputs, as they are declared.
struct TextInputs {
  TensorId ids;
  TensorId mask;
  TensorId types = kNoTensor;
};

TextInputs declare_inputs(GraphBuilder& graph, const TextGraphSpec& spec) {
  const InputShape& sizes = spec.shape;
  const Shape shape =
      sizes.choices ? Shape{sizes.batch, *sizes.choices, sizes.length} : Shape{sizes.batch, sizes.length};
  const auto input = [&](const char* name) {
    return graph.input(name, spec.layout == Layout::File ? DType::Int32 : DType::Int64, shape,
                       sizes.cut_at ? std::optional(-1) : std::nullopt);
  };
  TextInputs inputs{input("input_ids"), input("attention_mask")};
  // MediaPipe needs three inputs, even where the third is not read.
  if (spec.layout == Layout::File || spec.encoder.embeddings.takes_types)
    inputs.types = input("token_type_ids");
  return inputs;
}

Tokens read_tokens(const Blocks& blocks, const TextGraphSpec& spec, const TextInputs& inputs) {
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "inputs");
  const InputShape& shape = spec.shape;
  Tokens tokens{.batch = static_cast<int32_t>(Shape{shape.batch, shape.choices.value_or(1)}.count()),
                .max_length = shape.cut_at.value_or(shape.length),
                .fixed_length = !shape.cut_at};
  const auto rows_of = [&](TensorId input) {
    TensorId rows = graph.cast(input, DType::Int32);
    if (shape.choices) rows = graph.reshape(rows, {tokens.batch, -1});
    // MediaPipe never cuts a text for a model of free length.
    return shape.cut_at ? graph.slice(rows, 1, 0, *shape.cut_at) : rows;
  };
  tokens.ids = rows_of(inputs.ids);
  tokens.real = tokens.pooled = rows_of(inputs.mask);
  if (inputs.types != kNoTensor) tokens.types = rows_of(inputs.types);
  if (!spec.manifest.pool_prompt) {
    static_assert(kUnpooledMask > 1);
    tokens.pooled = blocks.where_integer(tokens.real, OpCode::Equal, 1);
    tokens.real = blocks.where_integer(tokens.real, OpCode::Greater, 0);
  }
  add_positions(blocks, tokens);
  return tokens;
}

/// int32 [B, T]: 1 after the first `end_token`. A text that has none ends its question at position 0.
TensorId after_question(const Blocks& blocks, const Tokens& tokens, int32_t end_token) {
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "question");
  const TensorId ends = blocks.where_integer(tokens.ids, OpCode::Equal, end_token);
  const TensorId has_none = blocks.where_integer(graph.reduce(OpCode::Sum, ends, 1, true), OpCode::Equal, 0);
  const TensorId ends_before =
      graph.add(blocks.running_sum(ends, true), graph.mul(has_none, tokens.positions));
  return blocks.where_integer(ends_before, OpCode::Greater, 0);
}

void output_answer_logits(const Blocks& blocks, const HeadSpec& head, const Tokens& tokens, TensorId logits) {
  GraphBuilder& graph = blocks.graph;
  const GraphBuilder::Scope scope(graph, "answer");
  if (head.question_end_token) {
    const TensorId past_first = blocks.where_integer(tokens.positions, OpCode::Greater, 0);
    const TensorId question = graph.mul(graph.sub(graph.integer(1), tokens.types), past_first);
    logits =
        graph.add(logits, graph.mul(per_token_factor(blocks, question), graph.scalar(-kQuestionPenalty)));
  }
  graph.output("start_logits", graph.reshape(graph.slice(logits, -1, 0, 1), {tokens.batch, -1}));
  graph.output("end_logits", graph.reshape(graph.slice(logits, -1, 1, 2), {tokens.batch, -1}));
}

void output_features(const Blocks& blocks, const TextGraphSpec& spec, const Tokens& tokens, TensorId states) {
  if (spec.layout == Layout::Folder) blocks.graph.output("last_hidden_state", states);
  if (spec.layout == Layout::File || !spec.modules.is_simple()) {
    blocks.graph.output("embedding", build_embedding(blocks, spec.modules, tokens, states));
  }
}

void output_head(const Blocks& blocks, const TextGraphSpec& spec, const Tokens& tokens, TensorId states) {
  GraphBuilder& graph = blocks.graph;
  const auto logits = [&](size_t count) {
    return build_head(blocks, spec.encoder, *spec.head, tokens, states, static_cast<int32_t>(count));
  };
  switch (spec.head->task) {
    case Task::TextClassification:
      return output_scores(graph, spec.manifest, logits(spec.manifest.labels.size()));
    case Task::QuestionAnswering:
      return output_answer_logits(blocks, *spec.head, tokens, logits(2));
    case Task::FillMask:
      return graph.output("logits", logits(spec.encoder.embeddings.vocabulary));
    case Task::MultipleChoice:
      return graph.output("logits", graph.reshape(logits(1), {spec.shape.batch, -1}));
    default:
      return graph.output("logits", logits(spec.manifest.labels.size()));
  }
}

}  // namespace

Graph build_text_graph(const TextGraphSpec& spec, WeightStore& weights) {
  GraphBuilder graph;
  const Blocks blocks(graph, weights);
  Tokens tokens = read_tokens(blocks, spec, declare_inputs(graph, spec));
  if (spec.head != nullptr && spec.head->question_end_token) {
    tokens.types = after_question(blocks, tokens, *spec.head->question_end_token);
  }
  const TensorId states = build_encoder(blocks, spec.encoder, tokens);
  if (spec.head == nullptr) {
    output_features(blocks, spec, tokens, states);
  } else {
    output_head(blocks, spec, tokens, states);
  }
  return std::move(graph).finish();
}

}  // namespace textlite::exporter
