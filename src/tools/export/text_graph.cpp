#include "tools/export/text_graph.h"

#include <algorithm>

#include "tools/export/encoder.h"
#include "tools/export/heads.h"
#include "tools/mediapipe/vocabulary.h"

namespace textlite::exporter {
namespace {

/// What PyTorch subtracts from the logits of a question's own tokens.
constexpr float kQuestionPenalty = 1e6F;

struct TextInputs {
  TensorId ids;
  TensorId mask;
  TensorId types = kNoTensor;
};

/// The token that ends a text, and an int32 that is 1 where a cut text is to get it back. Both are [B, 1].
struct ClosingToken {
  TensorId id;
  TensorId is_wanted;
};

/// Whether the graph may get its ids from MediaPipe, which neither cuts a text nor adds a prompt.
bool may_serve_mediapipe(const TextGraphSpec& spec) {
  const Task task = spec.manifest.task;
  return spec.layout == Layout::File &&
         (task == Task::TextClassification || task == Task::FeatureExtraction) && spec.tokenizer != nullptr &&
         mediapipe::why_inexpressible(*spec.tokenizer).empty();
}

TextInputs declare_inputs(GraphBuilder& graph, const TextGraphSpec& spec, int32_t prompt_length) {
  InputShape sizes = spec.shape;
  // The builder finds the free axes by varying the stored length, which must then not reach the cut.
  if (sizes.cut_at) sizes.length = std::min(sizes.length, *sizes.cut_at - prompt_length);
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

TensorId select(GraphBuilder& graph, TensorId condition, TensorId where_true, TensorId where_false) {
  return graph.apply(OpCode::SelectV2, {condition, where_true, where_false}, {}, DType::Int32);
}

/// Lengthens the inputs by the prompt: in front for a text from MediaPipe, and as padding for any other
/// caller, who chooses a prompt itself. `opening` is [CLS] and the prompt.
ClosingToken add_prompt(GraphBuilder& graph, const TextGraphSpec& spec, const std::vector<int32_t>& opening,
                        TextInputs& inputs) {
  const auto row = [&](std::string_view name, const std::vector<int32_t>& values) {
    return graph.constant(std::string(name), DType::Int32, {1, static_cast<int32_t>(values.size())},
                          Bytes::own(values));
  };
  const TensorId marker = row(mediapipe::kMarkerIdName, {spec.tokenizer->unknown_id});
  const TensorId is_marked =
      graph.apply(OpCode::Equal, {graph.slice(inputs.ids, 1, 0, 1), marker}, {}, DType::Bool);
  const TensorId padding = row("inputs/padding", std::vector<int32_t>(opening.size() - 1));
  const auto lengthened = [&](TensorId input, TensorId start) {
    const TensorId prompted = graph.concatenate({start, graph.slice(input, 1, 1, INT32_MAX)}, 1);
    return select(graph, is_marked, prompted, graph.concatenate({input, padding}, 1));
  };
  const std::vector<int32_t> opening_mask(opening.size(), spec.manifest.pool_prompt ? 1 : kUnpooledMask);
  inputs.ids = lengthened(inputs.ids, row(mediapipe::kPromptIdsName, opening));
  inputs.mask = lengthened(inputs.mask, row("inputs/prompt_mask", opening_mask));
  inputs.types = graph.concatenate({inputs.types, padding}, 1);
  return {row(mediapipe::kClosingIdName, {spec.tokenizer->single_template.back().id}),
          graph.cast(is_marked, DType::Int32)};
}

/// Puts the token at the last position that the model has, which only a text of the full length reaches.
void close_cut_text(GraphBuilder& graph, const ClosingToken& closing, Tokens& tokens) {
  const TensorId positions = graph.mul(tokens.positions, closing.is_wanted);
  const TensorId is_last =
      graph.apply(OpCode::Equal, {positions, graph.integer(tokens.max_length - 1)}, {}, DType::Bool);
  tokens.ids = select(graph, is_last, closing.id, tokens.ids);
  graph.tensor(tokens.ids).name = mediapipe::kClosedIdsName;
}

Tokens read_tokens(const Blocks& blocks, const TextGraphSpec& spec) {
  GraphBuilder& graph = blocks.graph;
  const InputShape& shape = spec.shape;
  const bool serves_mediapipe = may_serve_mediapipe(spec);
  const std::vector<int32_t> opening = serves_mediapipe && shape.batch == 1
                                           ? mediapipe::prompt_opening(spec.manifest, *spec.tokenizer)
                                           : std::vector<int32_t>();
  TextInputs inputs =
      declare_inputs(graph, spec, opening.empty() ? 0 : static_cast<int32_t>(opening.size()) - 1);

  const GraphBuilder::Scope scope(graph, "inputs");
  std::optional<ClosingToken> closing;
  if (!opening.empty()) {
    closing = add_prompt(graph, spec, opening, inputs);
  } else if (serves_mediapipe && shape.cut_at) {
    closing = {graph.slice(inputs.ids, 1, -1, INT32_MAX), graph.slice(inputs.mask, 1, -1, INT32_MAX)};
  }
  Tokens tokens{.batch = static_cast<int32_t>(Shape{shape.batch, shape.choices.value_or(1)}.count()),
                .max_length = shape.cut_at.value_or(shape.length),
                .fixed_length = !shape.cut_at};
  const auto rows_of = [&](TensorId input) {
    TensorId rows = graph.cast(input, DType::Int32);
    if (shape.choices) rows = graph.reshape(rows, {tokens.batch, -1});
    return shape.cut_at || closing ? graph.slice(rows, 1, 0, tokens.max_length) : rows;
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
  if (closing) close_cut_text(graph, *closing, tokens);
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
  const auto embedding = [&] { return build_embedding(blocks, spec.encoder, spec.modules, tokens, states); };
  if (spec.modules.setfit)
    return output_setfit_scores(blocks, *spec.modules.setfit, spec.manifest, embedding());
  if (spec.layout == Layout::Folder) blocks.graph.output("last_hidden_state", states);
  if (spec.layout == Layout::File || !spec.modules.is_simple()) {
    blocks.graph.output("embedding", embedding());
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
  Tokens tokens = read_tokens(blocks, spec);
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
