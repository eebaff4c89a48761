#include <algorithm>

#include "device/base/error.h"
#include "tools/export/heads.h"
#include "tools/export/text_model.h"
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
bool may_serve_mediapipe(const TextModel& model) {
  const Task task = model.manifest.task;
  return model.request.layout == Layout::File &&
         (task == Task::TextClassification || task == Task::FeatureExtraction) && model.tokenizer &&
         mediapipe::why_inexpressible(model.tokenizer->spec).empty();
}

TextInputs declare_inputs(GraphBuilder& graph, const TextModel& model, int32_t prompt_length) {
  InputShape sizes = model.shape;
  // The builder finds the free axes by varying the stored length, which must then not reach the cut.
  if (sizes.cut_at) sizes.length = std::min(sizes.length, *sizes.cut_at - prompt_length);
  const Shape shape =
      sizes.choices ? Shape{sizes.batch, *sizes.choices, sizes.length} : Shape{sizes.batch, sizes.length};
  const auto input = [&](const char* name) {
    return graph.input(name, model.request.layout == Layout::File ? DType::Int32 : DType::Int64, shape,
                       sizes.cut_at ? std::optional(-1) : std::nullopt);
  };
  TextInputs inputs{input("input_ids"), input("attention_mask")};
  // MediaPipe needs three inputs, even where the third is not read.
  if (model.request.layout == Layout::File || model.encoder.embeddings.takes_types)
    inputs.types = input("token_type_ids");
  return inputs;
}

TensorId select(GraphBuilder& graph, TensorId condition, TensorId where_true, TensorId where_false) {
  return graph.apply(OpCode::SelectV2, {condition, where_true, where_false}, {}, DType::Int32);
}

/// Without SHAPE, which would keep LiteRT from knowing shapes before a run.
TensorId positions_in(LayerBuilder& graph, TensorId row) {
  return graph.running_sum(graph.add(graph.mul(row, graph.integer(0)), graph.integer(1)), true);
}

/// Makes one unknown token of each word that has an unknown piece or is too long, as WordPiece does, and
/// moves the later tokens up. It cuts the text at `length`. Ids from the model's own tokenizer pass
/// unchanged.
void mend_unknown_words(LayerBuilder& graph, const TokenizerSpec& spec, std::vector<uint8_t> piece_table,
                        int32_t length, TextInputs& inputs) {
  const GraphBuilder::Scope scope(graph, "unknown_words");
  const auto gather = [&](TensorId table, TensorId rows) {
    return graph.apply(OpCode::Gather, {table, rows});
  };
  // Whatever lies past the cut shares one slot at the end.
  const int32_t last_slot = length + 1;
  const auto slots_of = [&](TensorId counts) {
    return graph.apply(OpCode::Minimum, {counts, graph.integer(last_slot)});
  };
  const auto sums_by = [&](TensorId coordinates, TensorId values) {
    return graph.apply(OpCode::ScatterNd, {coordinates, values, graph.integers({last_slot + 1})});
  };

  const Shape rows{static_cast<int32_t>(piece_table.size())};
  const TensorId table = graph.constant(std::string(mediapipe::kPieceTableName), DType::UInt8, rows,
                                        Bytes::own(std::move(piece_table)));
  const TensorId pieces = graph.cast(gather(table, inputs.ids), DType::Int32);
  const TensorId opens_word = graph.where_integer(pieces, OpCode::GreaterEqual, mediapipe::kOpensWord);
  const TensorId word = slots_of(graph.running_sum(opens_word));
  const TensorId word_length = gather(sums_by(graph.reshape(word, {1, -1, 1}), pieces), word);
  const TensorId longest = graph.integer(mediapipe::kOpensWord + static_cast<int32_t>(spec.max_word_length));
  const TensorId is_unknown = graph.apply(OpCode::Greater, {word_length, longest}, {}, DType::Bool);

  const TensorId unknown = graph.constant(std::string(mediapipe::kUnknownIdName), DType::Int32, {1, 1},
                                          Bytes::own(std::vector{spec.unknown_id}));
  const TensorId is_kept = select(graph, is_unknown, opens_word, graph.integer(1));
  const TensorId targets = graph.reshape(slots_of(graph.running_sum(is_kept, true)), {1, -1, 1});
  const TensorId positions = positions_in(graph, graph.slice(inputs.ids, 1, 0, length));
  const auto moved_up = [&](TensorId values) {
    return gather(sums_by(targets, graph.mul(values, is_kept)), positions);
  };
  inputs.ids = moved_up(select(graph, is_unknown, unknown, inputs.ids));
  inputs.mask = moved_up(inputs.mask);
}

/// Lengthens the inputs by the prompt: in front for a text from MediaPipe, and as padding for any other
/// caller, who chooses a prompt itself. `opening` is [CLS] and the prompt.
ClosingToken add_prompt(GraphBuilder& graph, const TextModel& model, const std::vector<int32_t>& opening,
                        int32_t marker_id, TextInputs& inputs) {
  const auto row = [&](std::string_view name, const std::vector<int32_t>& values) {
    return graph.constant(std::string(name), DType::Int32, {1, static_cast<int32_t>(values.size())},
                          Bytes::own(values));
  };
  const TensorId marker = row(mediapipe::kMarkerIdName, {marker_id});
  const TensorId is_marked =
      graph.apply(OpCode::Equal, {graph.slice(inputs.ids, 1, 0, 1), marker}, {}, DType::Bool);
  const TensorId padding = row("inputs/padding", std::vector<int32_t>(opening.size() - 1));
  const auto lengthened = [&](TensorId input, TensorId start) {
    const TensorId prompted = graph.concatenate({start, graph.slice(input, 1, 1, INT32_MAX)}, 1);
    return select(graph, is_marked, prompted, graph.concatenate({input, padding}, 1));
  };
  const std::vector<int32_t> opening_mask(opening.size(), model.manifest.pool_prompt ? 1 : kUnpooledMask);
  inputs.ids = lengthened(inputs.ids, row(mediapipe::kPromptIdsName, opening));
  inputs.mask = lengthened(inputs.mask, row("inputs/prompt_mask", opening_mask));
  inputs.types = graph.concatenate({inputs.types, padding}, 1);
  return {row(mediapipe::kClosingIdName, {model.tokenizer->spec.single_template.back().id}),
          graph.cast(is_marked, DType::Int32)};
}

TensorId token_positions(LayerBuilder& graph, const Tokens& tokens) {
  const GraphBuilder::Scope scope(graph, "positions");
  if (tokens.fixed_length) return graph.integers(consecutive(0, tokens.max_length));
  const TensorId one_row = tokens.batch == 1 ? tokens.ids : graph.slice(tokens.ids, 0, 0, 1);
  return graph.reshape(positions_in(graph, one_row), {-1});
}

/// Puts the token at the last position that the model has, which only a text of the full length reaches.
void close_cut_text(GraphBuilder& graph, const ClosingToken& closing, Tokens& tokens) {
  const TensorId positions = graph.mul(tokens.positions, closing.is_wanted);
  const TensorId is_last =
      graph.apply(OpCode::Equal, {positions, graph.integer(tokens.max_length - 1)}, {}, DType::Bool);
  tokens.ids = select(graph, is_last, closing.id, tokens.ids);
  graph.tensor(tokens.ids).name = mediapipe::kClosedIdsName;
}

void read_tokens(TextBuilder& graph, const TextModel& model) {
  Tokens& tokens = graph.tokens;
  const InputShape& shape = model.shape;
  const bool serves_mediapipe = may_serve_mediapipe(model);
  const std::vector<int32_t> opening = serves_mediapipe && shape.batch == 1
                                           ? mediapipe::prompt_opening(model.manifest, model.tokenizer->spec)
                                           : std::vector<int32_t>();
  TextInputs inputs =
      declare_inputs(graph, model, opening.empty() ? 0 : static_cast<int32_t>(opening.size()) - 1);

  const GraphBuilder::Scope scope(graph, "inputs");
  tokens = {.batch = static_cast<int32_t>(Shape{shape.batch, shape.choices.value_or(1)}.count()),
            .max_length = shape.cut_at.value_or(shape.length),
            .fixed_length = !shape.cut_at};
  std::optional<ClosingToken> closing;
  if (serves_mediapipe && shape.cut_at && opening.empty())
    closing = {graph.slice(inputs.ids, 1, -1, INT32_MAX), graph.slice(inputs.mask, 1, -1, INT32_MAX)};
  if (serves_mediapipe && shape.batch == 1) {
    const TokenizerSpec& spec = model.tokenizer->spec;
    const int32_t vocabulary = model.encoder.embeddings.vocabulary;
    std::vector<uint8_t> table = mediapipe::piece_table(spec, vocabulary);
    const int32_t marker_id = table.empty() ? spec.unknown_id : vocabulary;
    if (!table.empty()) mend_unknown_words(graph, spec, std::move(table), tokens.max_length, inputs);
    if (!opening.empty()) closing = add_prompt(graph, model, opening, marker_id, inputs);
  }
  const auto rows_of = [&](TensorId input) {
    TensorId rows = graph.cast(input, DType::Int32);
    if (shape.choices) rows = graph.reshape(rows, {tokens.batch, -1});
    return shape.cut_at || closing ? graph.slice(rows, 1, 0, tokens.max_length) : rows;
  };
  tokens.ids = rows_of(inputs.ids);
  tokens.real = tokens.pooled = rows_of(inputs.mask);
  if (inputs.types != kNoTensor) tokens.types = rows_of(inputs.types);
  if (!model.manifest.pool_prompt) {
    static_assert(kUnpooledMask > 1);
    tokens.pooled = graph.where_integer(tokens.real, OpCode::Equal, 1);
    tokens.real = graph.where_integer(tokens.real, OpCode::Greater, 0);
  }
  if (const std::optional<int32_t> skipped = model.encoder.embeddings.unpooled_token)
    tokens.pooled = graph.mul(tokens.pooled, graph.tokens_other_than(*skipped));
  tokens.positions = token_positions(graph, tokens);
  if (closing) close_cut_text(graph, *closing, tokens);
}

/// int32 [B, T]: 1 after the first `end_token`. A text that has none ends its question at position 0.
TensorId after_question(TextBuilder& graph, int32_t end_token) {
  const GraphBuilder::Scope scope(graph, "question");
  const TensorId ends = graph.where_integer(graph.tokens.ids, OpCode::Equal, end_token);
  const TensorId has_none = graph.where_integer(graph.reduce(OpCode::Sum, ends, 1, true), OpCode::Equal, 0);
  const TensorId ends_before =
      graph.add(graph.running_sum(ends, true), graph.mul(has_none, graph.tokens.positions));
  return graph.where_integer(ends_before, OpCode::Greater, 0);
}

void output_answer_logits(TextBuilder& graph, const HeadSpec& head, TensorId logits) {
  const GraphBuilder::Scope scope(graph, "answer");
  if (head.question_end_token) {
    const TensorId past_first = graph.where_integer(graph.tokens.positions, OpCode::Greater, 0);
    const TensorId question = graph.mul(graph.sub(graph.integer(1), graph.tokens.types), past_first);
    logits = graph.add(logits, graph.mul(graph.per_token_factor(question), graph.scalar(-kQuestionPenalty)));
  }
  graph.output("start_logits", graph.reshape(graph.slice(logits, -1, 0, 1), {graph.tokens.batch, -1}));
  graph.output("end_logits", graph.reshape(graph.slice(logits, -1, 1, 2), {graph.tokens.batch, -1}));
}

void output_features(TextBuilder& graph, const TextModel& model, TensorId states) {
  const SentenceModules& modules = model.parts.modules;
  const auto embedding = [&] { return build_embedding(graph, modules, states); };
  if (modules.setfit) return output_setfit_scores(graph, *modules.setfit, model.manifest, embedding());
  if (model.request.layout == Layout::Folder) graph.output("last_hidden_state", states);
  if (model.request.layout == Layout::File || !modules.is_simple()) graph.output("embedding", embedding());
}

void output_head(TextBuilder& graph, const TextModel& model, TensorId states) {
  const TensorId scores = build_steps(graph, model.head->steps, states);
  const auto logits = [&](size_t count) {
    if (graph.width_of(scores) == static_cast<int32_t>(count)) return scores;
    fail(ErrorCode::Damaged,
         "the {} head gives {} scores, but the config calls for {}; check \"id2label\" and \"architectures\" "
         "in config.json",
         name_of(model.head->task), graph.width_of(scores), count);
  };
  switch (model.head->task) {
    case Task::TextClassification:
      return output_scores(graph, model.manifest, logits(model.manifest.labels.size()));
    case Task::QuestionAnswering:
      return output_answer_logits(graph, *model.head, logits(2));
    case Task::FillMask:
      return graph.output("logits", logits(model.encoder.embeddings.vocabulary));
    case Task::MultipleChoice:
      return graph.output("logits", graph.reshape(logits(1), {model.shape.batch, -1}));
    default:
      return graph.output("logits", logits(model.manifest.labels.size()));
  }
}

}  // namespace

Graph build_text_graph(const TextModel& model, WeightStore& weights) {
  TextBuilder graph(weights, model.encoder);
  read_tokens(graph, model);
  if (model.head != nullptr && model.head->question_end_token) {
    graph.tokens.types = after_question(graph, *model.head->question_end_token);
  }
  const TensorId states = build_encoder(graph);
  model.head == nullptr ? output_features(graph, model, states) : output_head(graph, model, states);
  return std::move(graph).finish();
}

}  // namespace textlite::exporter
