#include "tools/mediapipe/requirements.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "device/tasks/model_tokenizer.h"
#include "device/tokenize/mediapipe_tokenizer.h"
#include "tools/mediapipe/support.h"
#include "tools/mediapipe/vocabulary.h"
#include "tools/write/releases.h"

namespace textlite::mediapipe {
namespace {

using metadata::UnitKind;

constexpr std::string_view kRegexFlags = R"(--regex "[^\w\']+" --vocab VOCAB.txt --labels LABELS.txt)";

bool all_inputs_are(const InspectedModel& model, DType type) {
  return std::ranges::all_of(model.graph().inputs,
                             [&](TensorId id) { return model.graph().tensors[id].type == type; });
}

/// LiteRT's strict verifier wants each tensor to be written once, before it is read.
Refusal check_dataflow(const Graph& graph) {
  std::vector<bool> is_ready(graph.tensors.size());
  for (size_t id = 0; id < is_ready.size(); ++id) {
    is_ready[id] = graph.tensors[id].is_constant() || graph.tensors[id].is_variable;
  }
  for (const TensorId id : graph.inputs) is_ready[id] = true;
  for (const Operator& op : graph.operators) {
    const auto refuse_tensor = [&](TensorId id, std::string_view fault) {
      return refuse(fmt::format("its verifier refuses the graph: {} {} '{}'", operator_name(op), fault,
                                graph.tensors[id].name),
                    "convert the model again");
    };
    for (const TensorId id : op.inputs) {
      if (id != kNoTensor && !is_ready[id]) return refuse_tensor(id, "reads the unwritten tensor");
    }
    for (const TensorId id : op.outputs) {
      if (is_ready[id]) return refuse_tensor(id, "overwrites");
      is_ready[id] = true;
    }
  }
  return std::nullopt;
}

Refusal check_image_input(const InspectedModel& model) {
  const Tensor& input = model.input(0);
  if (input.shape[0] != 1 || (input.shape[3] != 3 && input.shape[3] != 4)) {
    return refuse(
        fmt::format("an image input must be [1, height, width, 3], not {}", input.shape.to_string()),
        model.is_own_export ? model.export_command() : "");
  }
  if (input.type != DType::Float32 && input.type != DType::UInt8) {
    return refuse(fmt::format("an image input must be float32 or uint8, not {}", name_of(input.type)),
                  "quantize the float model again, with --inputs-type uint8 --outputs-type uint8");
  }
  const std::string cure = model.metadata_command("--mean MEAN --std STD --labels LABELS.txt");
  const metadata::TensorInfo info =
      model.graph_info().inputs.empty() ? metadata::TensorInfo() : model.graph_info().inputs[0];
  if (info.content && info.content->kind != metadata::ContentKind::None &&
      info.content->color_space != metadata::ColorSpace::Rgb) {
    return refuse("the metadata does not describe the input as an RGB image", cure);
  }
  if (input.type == DType::Float32 && find_unit(info.units, UnitKind::Normalization) == nullptr) {
    return refuse("a float32 image input needs metadata that gives its mean and deviation", cure);
  }
  return std::nullopt;
}

Refusal check_id_shapes(const InspectedModel& model) {
  const std::string cure = model.is_own_export ? model.export_command() : "";
  for (size_t position = 0; position < model.graph().inputs.size(); ++position) {
    const Shape& shape = model.input(position).shape;
    if (shape.rank() != 2 || shape[0] != 1 || shape != model.input(0).shape) {
      return refuse(fmt::format("inputs must all have one shape [1, length], and '{}' is {}",
                                model.input(position).name, shape.to_string()),
                    cure);
    }
  }
  return std::nullopt;
}

Refusal check_regex_input(const InspectedModel& model) {
  const metadata::ProcessUnit* unit = find_tokenizer(model.graph_info());
  if (unit == nullptr) return refuse("no metadata says how to tokenize", model.metadata_command(kRegexFlags));
  packed_tokenizer(model.file, *unit);
  return std::nullopt;
}

Refusal check_free_length(const InspectedModel& model) {
  const std::vector<TensorId>& ids = model.graph().inputs;
  const auto free =
      std::ranges::count_if(ids, [&](TensorId id) { return has_free_length(model.graph().tensors[id]); });
  if (free == 0 || free == 3) return std::nullopt;
  return refuse("some inputs have a fixed length and some do not",
                "convert the model again with a fixed length");
}

Refusal refuse_missing_tokenizer(const InspectedModel& model, const std::string& cure) {
  const Manifest& manifest = model.description.manifest;
  if (manifest.tokenizer.empty()) return refuse("no metadata says how to tokenize", cure);
  const TokenizerSpec spec = parse_tokenizer(manifest.tokenizer);
  if (const std::string reason = why_inexpressible(spec); !reason.empty()) {
    return refuse(reason, "use textlite's library, or LiteRT with a tokenizer of the app's own");
  }
  const std::string difference = why_withheld(model.file, manifest, spec);
  if (difference.empty()) return refuse("no metadata says how to tokenize", model.export_command());
  return refuse(difference, fmt::format("use textlite's library; or, to accept other answers, {}",
                                        model.export_command("--target mediapipe")));
}

Refusal check_bert_inputs(const InspectedModel& model) {
  const metadata::GraphInfo& info = model.graph_info();
  const std::string cure = model.metadata_command(
      "--bert-vocab VOCAB.txt --labels LABELS.txt --ids-name NAME --mask-name NAME --segment-name NAME");
  const metadata::ProcessUnit* unit = find_tokenizer(info);
  if (unit == nullptr) return refuse_missing_tokenizer(model, cure);
  packed_tokenizer(model.file, *unit);
  for (const std::string_view name : {metadata::kIdsName, metadata::kMaskName, metadata::kSegmentIdsName}) {
    const int position = find_tensor(info.inputs, name);
    if (position < 0 || position > 2)
      return refuse(fmt::format("the metadata names no input '{}'", name), cure);
  }
  return check_free_length(model);
}

Refusal check_sentence_encoder_inputs(const InspectedModel& model) {
  for (const std::string_view name : {"inp_text", "res_context", "res_text"}) {
    if (find_tensor(model.graph_info().inputs, name) < 0) {
      return refuse(
          fmt::format("three string inputs must be the Universal Sentence Encoder's, and the metadata "
                      "names none '{}'",
                      name));
    }
  }
  return std::nullopt;
}

Refusal refuse_other_inputs(const InspectedModel& model) {
  std::string types;
  for (const TensorId id : model.graph().inputs) {
    types += fmt::format("{}{}", types.empty() ? "" : ", ", name_of(model.graph().tensors[id].type));
  }
  return refuse(
      fmt::format("it feeds one image, or one or three inputs that are all int32 or all strings, and "
                  "this model takes {}",
                  types.empty() ? "nothing" : types),
      model.is_own_export ? model.export_command() : "convert the model again with such inputs");
}

bool passes_ids_on(OpCode code) {
  constexpr OpCode kCodes[] = {OpCode::Add,        OpCode::Cast,  OpCode::Concatenation, OpCode::Dequantize,
                               OpCode::ExpandDims, OpCode::Pack,  OpCode::Reshape,       OpCode::Select,
                               OpCode::SelectV2,   OpCode::Slice, OpCode::Squeeze,       OpCode::StridedSlice,
                               OpCode::Transpose};
  return std::ranges::find(kCodes, code) != std::end(kCodes);
}

}  // namespace

InputKind input_kind(const InspectedModel& model) {
  const size_t count = model.graph().inputs.size();
  if (count == 1 && model.input(0).shape.rank() == 4) return InputKind::Image;
  if (count != 1 && count != 3) return InputKind::Other;
  if (all_inputs_are(model, DType::String))
    return count == 1 ? InputKind::String : InputKind::SentenceEncoder;
  if (all_inputs_are(model, DType::Int32)) return count == 1 ? InputKind::Regex : InputKind::Bert;
  return InputKind::Other;
}

bool has_free_length(const Tensor& tensor) { return tensor.signature && (*tensor.signature)[1] == -1; }

Refusal check_older_runner(const InspectedModel& model) {
  if (model.has_buffers_behind) {
    return refuse("it does not load weights that lie behind the flatbuffer",
                  fmt::format("under 2 GiB, a rewrite moves them in: {}", model.metadata_command("")));
  }
  if (input_kind(model) == InputKind::Bert && has_free_length(model.input(0)) &&
      std::ranges::max(model.graph().inputs) > 2) {
    return refuse("it resizes tensors 0, 1 and 2, and this model's inputs are other tensors",
                  "convert the model again with a fixed length");
  }
  return std::nullopt;
}

Refusal check_container(const InspectedModel& model) {
  if (!model.damage.empty()) return refuse(model.damage);
  if (model.graph().outputs.empty()) return refuse("the graph has no output");
  if (model.info && Release::parse(model.info->min_parser_version) > Release{{1, 5, 0}}) {
    return refuse(fmt::format("the metadata asks for parser {}, and the newest is 1.5.0",
                              model.info->min_parser_version),
                  model.metadata_command("--min-parser-version 1.0.0"));
  }
  return check_dataflow(model.graph());
}

Refusal check_inputs(const InspectedModel& model) {
  switch (input_kind(model)) {
    case InputKind::Image:
      return check_image_input(model);
    case InputKind::String:
      return std::nullopt;
    case InputKind::Regex:
      // Only MediaPipe insists on a batch axis here.
      if (model.input(0).shape.rank() == 1) return check_regex_input(model);
      return first_refusal(model, {check_id_shapes, check_regex_input});
    case InputKind::Bert:
      return first_refusal(model, {check_id_shapes, check_bert_inputs});
    case InputKind::SentenceEncoder:
      return check_sentence_encoder_inputs(model);
    default:
      return refuse_other_inputs(model);
  }
}

Refusal check_output_metadata(const InspectedModel& model) {
  const std::vector<metadata::TensorInfo>& infos = model.graph_info().outputs;
  const std::string cure = model.metadata_command("--labels LABELS.txt");
  if (!infos.empty() && infos.size() != model.graph().outputs.size()) {
    return refuse(fmt::format("the metadata describes {} outputs, and the graph has {}", infos.size(),
                              model.graph().outputs.size()),
                  cure);
  }
  for (size_t position = 0; position < infos.size(); ++position) {
    const int64_t scores = model.output(position).shape.count();
    const size_t labels = labels_of(model.file, infos[position]).size();
    if (labels != 0 && labels != scores) {
      return refuse(fmt::format("there are {} labels for {} scores", labels, scores), cure);
    }
    const auto calibration = calibration_of(model.file, infos[position]);
    if (calibration && calibration->sigmoids.size() != scores) {
      return refuse(
          fmt::format("the score calibration has {} lines for {} scores; a final newline counts as one",
                      calibration->sigmoids.size(), scores),
          model.metadata_command("--score-calibration FILE"));
    }
  }
  return std::nullopt;
}

std::optional<int32_t> table_rows(const Graph& graph, TensorId ids) {
  std::vector<bool> holds_ids(graph.tensors.size());
  holds_ids[ids] = true;
  const auto is_ids = [&](TensorId id) { return id != kNoTensor && holds_ids[id]; };
  std::optional<int32_t> rows;
  for (const Operator& op : graph.operators) {
    if (op.outputs.empty() || std::ranges::none_of(op.inputs, is_ids)) continue;
    holds_ids[op.outputs[0]] = passes_ids_on(op.code);
    const bool gathers = (op.code == OpCode::Gather && op.options.axis == 0) || op.code == OpCode::GatherNd;
    const TensorId table = gathers                              ? op.input(0)
                           : op.code == OpCode::EmbeddingLookup ? op.input(1)
                                                                : kNoTensor;
    if (table != kNoTensor && !is_ids(table))
      rows = std::max(rows.value_or(0), graph.tensors[table].shape[0]);
  }
  return rows;
}

}  // namespace textlite::mediapipe
