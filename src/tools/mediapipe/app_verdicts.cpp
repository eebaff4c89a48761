#include "tools/mediapipe/app_verdicts.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "device/tasks/model_tokenizer.h"
#include "tools/mediapipe/support.h"
#include "tools/mediapipe/vocabulary.h"
#include "tools/write/releases.h"

namespace textlite::mediapipe {
namespace {

using metadata::UnitKind;
using verdicts::InspectedModel;
using verdicts::refuse;

enum class InputKind { Image, String, Regex, Bert, SentenceEncoder, Other };

/// Which preprocessor the inputs' number, types and ranks call for.
InputKind input_kind(const InspectedModel& model) {
  const Graph& graph = model.graph();
  const size_t count = graph.inputs.size();
  const auto all_are = [&](DType type) {
    return std::ranges::all_of(graph.inputs, [&](TensorId id) { return graph.tensors[id].type == type; });
  };
  if (count == 1 && model.input(0).shape.rank() == 4) return InputKind::Image;
  if (count != 1 && count != 3) return InputKind::Other;
  if (all_are(DType::String)) return count == 1 ? InputKind::String : InputKind::SentenceEncoder;
  if (all_are(DType::Int32)) return count == 1 ? InputKind::Regex : InputKind::Bert;
  return InputKind::Other;
}

bool has_free_length(const Tensor& ids) { return ids.signature && (*ids.signature)[1] == -1; }

// What both MediaPipe Tasks and the Task Library require.

/// The metadata and the zip can be read, and LiteRT's strict verifier passes.
void check_container(const InspectedModel& model) {
  if (!model.damage.empty()) refuse(model.damage);
  if (model.graph().outputs.empty()) refuse("the graph has no output");
  if (model.info && Release::parse(model.info->min_parser_version) > Release{{1, 5, 0}}) {
    refuse(fmt::format("the metadata asks for parser {}, and the newest is 1.5.0",
                       model.info->min_parser_version),
           model.metadata_command("--min-parser-version 1.0.0"));
  }
  // The verifier wants each tensor to be written once, before it is read.
  const Graph& graph = model.graph();
  std::vector<bool> is_ready(graph.tensors.size());
  for (size_t id = 0; id < is_ready.size(); ++id) {
    is_ready[id] = graph.tensors[id].is_constant() || graph.tensors[id].is_variable;
  }
  for (const TensorId id : graph.inputs) is_ready[id] = true;
  for (const Operator& op : graph.operators) {
    const auto refuse_tensor = [&](TensorId id, std::string_view fault) {
      refuse(fmt::format("its verifier refuses the graph: {} {} '{}'", operator_name(op), fault,
                         graph.tensors[id].name),
             "convert the model again");
    };
    for (const TensorId id : op.inputs) {
      if (id != kNoTensor && !is_ready[id]) refuse_tensor(id, "reads the unwritten tensor");
    }
    for (const TensorId id : op.outputs) {
      if (is_ready[id]) refuse_tensor(id, "overwrites");
      is_ready[id] = true;
    }
  }
}

void check_image_input(const InspectedModel& model) {
  const Tensor& input = model.input(0);
  if (input.shape[0] != 1 || (input.shape[3] != 3 && input.shape[3] != 4)) {
    refuse(fmt::format("an image input must be [1, height, width, 3], not {}", input.shape.to_string()),
           model.is_own_export ? model.export_command() : "");
  }
  if (input.type != DType::Float32 && input.type != DType::UInt8) {
    refuse(fmt::format("an image input must be float32 or uint8, not {}", name_of(input.type)),
           "quantize the float model again, with --inputs-type uint8 --outputs-type uint8");
  }
  const std::string cure = model.metadata_command("--mean MEAN --std STD --labels LABELS.txt");
  const metadata::TensorInfo info =
      model.graph_info().inputs.empty() ? metadata::TensorInfo() : model.graph_info().inputs[0];
  if (info.content && info.content->kind != metadata::ContentKind::None &&
      info.content->color_space != metadata::ColorSpace::Rgb) {
    refuse("the metadata does not describe the input as an RGB image", cure);
  }
  if (input.type == DType::Float32 && find_unit(info.units, UnitKind::Normalization) == nullptr) {
    if (model.description.manifest.image.shortest_edge > 0) {
      refuse(std::string(kCropDifference),
             fmt::format("use textlite's library; or cut out the centre in the app, and {}",
                         model.export_command("--target mediapipe")));
    }
    refuse("a float32 image input needs metadata that gives its mean and deviation", cure);
  }
}

[[noreturn]] void refuse_missing_tokenizer(const InspectedModel& model, const std::string& cure) {
  const Manifest& manifest = model.description.manifest;
  if (manifest.tokenizer.empty() || input_kind(model) != InputKind::Bert)
    refuse("no metadata says how to tokenize", cure);
  const TokenizerSpec spec = parse_tokenizer(manifest.tokenizer);
  if (const std::string reason = why_inexpressible(spec); !reason.empty()) {
    refuse(reason, "use textlite's library, or LiteRT with a tokenizer of the app's own");
  }
  const std::string difference = input_difference(model.file, manifest, spec);
  if (difference.empty()) refuse("no metadata says how to tokenize", model.export_command());
  refuse(difference, fmt::format("use textlite's library; or, to accept other answers, {}",
                                 model.export_command("--target mediapipe")));
}

void check_id_inputs(const InspectedModel& model) {
  const size_t count = model.graph().inputs.size();
  // Only MediaPipe insists on a batch axis for a single input.
  const bool lacks_batch = count == 1 && model.input(0).shape.rank() == 1;
  size_t free_lengths = 0;
  for (size_t position = 0; position < count && !lacks_batch; ++position) {
    const Tensor& input = model.input(position);
    if (input.shape.rank() != 2 || input.shape[0] != 1 || input.shape != model.input(0).shape) {
      refuse(fmt::format("inputs must all have one shape [1, length], and '{}' is {}", input.name,
                         input.shape.to_string()),
             model.is_own_export ? model.export_command() : "");
    }
    free_lengths += has_free_length(input) ? 1 : 0;
  }
  const std::string cure =
      model.metadata_command(count == 1 ? R"(--regex "[^\w\']+" --vocab VOCAB.txt --labels LABELS.txt)"
                                        : "--bert-vocab VOCAB.txt --labels LABELS.txt --ids-name NAME "
                                          "--mask-name NAME --segment-name NAME");
  const metadata::ProcessUnit* unit = find_tokenizer(model.graph_info());
  if (unit == nullptr) refuse_missing_tokenizer(model, cure);
  packed_tokenizer(model.file, *unit);
  if (count == 1) return;
  for (const std::string_view name : {metadata::kIdsName, metadata::kMaskName, metadata::kSegmentIdsName}) {
    const int position = find_tensor(model.graph_info().inputs, name);
    if (position < 0 || position > 2) refuse(fmt::format("the metadata names no input '{}'", name), cure);
  }
  if (free_lengths == 0 || free_lengths == count) return;
  refuse("some inputs have a fixed length and some do not", "convert the model again with a fixed length");
}

/// The inputs, and their metadata, are what their preprocessor needs.
void check_inputs(const InspectedModel& model) {
  const InputKind kind = input_kind(model);
  if (kind == InputKind::Image) return check_image_input(model);
  if (kind == InputKind::Regex || kind == InputKind::Bert) return check_id_inputs(model);
  if (kind == InputKind::Other) {
    std::vector<std::string_view> types;
    for (const TensorId id : model.graph().inputs) types.push_back(name_of(model.graph().tensors[id].type));
    refuse(fmt::format("it feeds one image, or one or three inputs that are all int32 or all strings, and "
                       "this model takes {}{}",
                       fmt::join(types, ", "), types.empty() ? "nothing" : ""),
           model.is_own_export ? model.export_command() : "convert the model again with such inputs");
  }
  for (const std::string_view name : {"inp_text", "res_context", "res_text"}) {
    if (kind == InputKind::SentenceEncoder && find_tensor(model.graph_info().inputs, name) < 0) {
      refuse(fmt::format(
          "three string inputs must be the Universal Sentence Encoder's, and the metadata names none '{}'",
          name));
    }
  }
}

/// Each output's metadata fits it, and the files that it names are there.
void check_output_metadata(const InspectedModel& model) {
  const std::vector<metadata::TensorInfo>& infos = model.graph_info().outputs;
  const std::string cure = model.metadata_command("--labels LABELS.txt");
  if (!infos.empty() && infos.size() != model.graph().outputs.size()) {
    refuse(fmt::format("the metadata describes {} outputs, and the graph has {}", infos.size(),
                       model.graph().outputs.size()),
           cure);
  }
  for (size_t position = 0; position < infos.size(); ++position) {
    const int64_t scores = model.output(position).shape.count();
    const size_t labels = labels_of(model.file, infos[position]).size();
    if (labels != 0 && labels != scores) {
      refuse(fmt::format("there are {} labels for {} scores", labels, scores), cure);
    }
    const auto calibration = calibration_of(model.file, infos[position]);
    if (calibration && calibration->sigmoids.size() != scores) {
      refuse(fmt::format("the score calibration has {} lines for {} scores; a final newline counts as one",
                         calibration->sigmoids.size(), scores),
             model.metadata_command("--score-calibration FILE"));
    }
  }
}

/// What the Task Library demands, and MediaPipe did before it moved to LiteRT's CompiledModel.
Verdict on_older_runner(const InspectedModel& model) {
  if (model.has_buffers_behind) {
    return {.reason = "it does not load weights that lie behind the flatbuffer",
            .cure = "under 2 GiB, a rewrite moves them in: " + model.metadata_command("")};
  }
  if (input_kind(model) == InputKind::Bert && has_free_length(model.input(0)) &&
      std::ranges::max(model.graph().inputs) > 2) {
    return {.reason = "it resizes tensors 0, 1 and 2, and this model's inputs are other tensors",
            .cure = "convert the model again with a fixed length"};
  }
  return {.runs = true};
}

void check_task(const InspectedModel& model, bool answers_questions) {
  const Manifest& manifest = model.description.manifest;
  const Task task = manifest.task;
  if (task == Task::QuestionAnswering ? !answers_questions : task != Task::Unknown && !is_app_task(task))
    refuse(fmt::format("it has no task for {}", name_of(task)), "use textlite's library");
  if (!scores_pairs(manifest)) return;
  refuse(std::string(kPairDifference),
         manifest.labels.size() > 1
             ? "use textlite's library"
             : "use textlite's library; or, if the model scores single texts, give its label a name");
}

void compare_with_exact_tokens(const InspectedModel& model, const MediaPipeTokenizer& packed,
                               Verdict& verdict) {
  const Manifest& manifest = model.description.manifest;
  const TokenizerSpec spec = parse_tokenizer(manifest.tokenizer);
  verdict.difference = input_difference(model.file, manifest, spec, &packed);
  const std::vector<Tensor>& tensors = model.graph().tensors;
  if (verdict.difference.empty() && has_free_length(model.input(0)) &&
      std::ranges::find(tensors, kClosedIdsName, &Tensor::name) == tensors.end()) {
    verdict.difference = "the graph drops [SEP] from a text that it cuts";
  }
  if (verdict.difference.empty() && spec.model == SubwordModel::WordPiece &&
      !GraphServices::of(model.graph()).unknown_piece && packed.is_sentencepiece()) {
    verdict.difference = "it keeps the known part of a word that the vocabulary cannot spell";
  }
  if (verdict.difference.empty()) return;
  const bool is_curable = input_difference(model.file, manifest, spec).empty();
  verdict.cure = is_curable ? model.export_command() : "use textlite's library";
}

/// What an app gets that the model's author did not mean.
void compare_inputs(const InspectedModel& model, Verdict& verdict) {
  const Manifest& manifest = model.description.manifest;
  if (manifest.image.shortest_edge > 0) {
    verdict.difference = kCropDifference;
    verdict.cure = "cut out the centre in the app, or use textlite's library";
  }
  if (manifest.composes_text && input_kind(model) == InputKind::String) {
    verdict.notes.emplace_back("give it text in NFC, since it does not compose accents");
  }
  const InputKind kind = input_kind(model);
  if (kind != InputKind::Regex && kind != InputKind::Bert) return;
  const MediaPipeTokenizer packed = packed_tokenizer(model.file, *find_tokenizer(model.graph_info()));
  if (!manifest.tokenizer.empty()) return compare_with_exact_tokens(model, packed, verdict);
  if (kind == InputKind::Bert && packed.find("The") && packed.find("the"))
    verdict.difference = kCaseDifference;
  const int ids = kind == InputKind::Bert ? find_tensor(model.graph_info().inputs, metadata::kIdsName) : 0;
  const std::optional<int32_t> rows = table_rows(model.graph(), model.graph().inputs[ids]);
  if (rows && packed.vocabulary_size() > *rows) {
    verdict.notes.push_back(
        fmt::format("the vocabulary has {} ids and the model's table {} rows, so some texts will fail",
                    packed.vocabulary_size(), *rows));
  }
}

Verdict runs_as(const InspectedModel& model, const std::string& class_name) {
  Verdict verdict{.runs = true, .reason = "as " + class_name};
  try {
    compare_inputs(model, verdict);
  } catch (const Error& error) {
    verdict.notes.push_back(fmt::format("its tokens were not compared with the model's: {}", error.what()));
  }
  return verdict;
}

// MediaPipe Tasks.

bool differs_by_channel(const std::vector<float>& values) {
  return std::ranges::adjacent_find(values, std::not_equal_to()) != values.end();
}

void check_for_mediapipe(const InspectedModel& model) {
  check_task(model, /*answers_questions=*/false);
  check_container(model);
  if (model.file.graphs.size() != 1) {
    refuse(fmt::format("it takes one graph, and this model has {}", model.file.graphs.size()),
           "convert the model again with one signature, and no loops or composite operators");
  }
  if (input_kind(model) == InputKind::Regex && model.input(0).shape.rank() == 1)
    refuse("ids must have the shape [1, length]", "convert the model again with a batch axis");
  check_inputs(model);
  if (input_kind(model) == InputKind::Bert && has_free_length(model.input(0)) &&
      !(model.input(0).has_rank && model.input(1).has_rank && model.input(2).has_rank)) {
    refuse("it resizes only inputs that are marked as having a rank, which writing the metadata does",
           model.metadata_command(""));
  }
  if (input_kind(model) == InputKind::Image && model.input(0).type == DType::Float32) {
    const auto* unit = find_unit(model.graph_info().inputs[0].units, UnitKind::Normalization);
    if (differs_by_channel(unit->mean) || differs_by_channel(unit->deviation)) {
      refuse("it takes one mean and one deviation for all channels",
             fmt::format("normalize in the graph, as this does: {}", model.export_command()));
    }
  }
  check_interpreter(model, verdicts::kMediaPipeOperators);
  for (size_t position = 0; position < model.graph().outputs.size(); ++position) {
    const Tensor& output = model.output(position);
    const bool is_readable =
        output.type == DType::Float32 || output.type == DType::UInt8 || output.type == DType::Bool;
    if (!is_readable || (output.type == DType::Float32) != (model.output(0).type == DType::Float32)) {
      refuse(fmt::format("outputs must be all float32 or all uint8, and '{}' is {}", output.name,
                         name_of(output.type)),
             "quantize the float model again without --outputs-type");
    }
  }
  check_output_metadata(model);
}

std::string mediapipe_task_name(const InspectedModel& model) {
  const std::string medium = input_kind(model) == InputKind::Image ? "Image" : "Text";
  const Task task = model.description.task();
  if (task == Task::Unknown) return fmt::format("{0}Classifier or {0}Embedder", medium);
  return medium + (task == Task::FeatureExtraction ? "Embedder" : "Classifier");
}

// The Task Library.

/// The runtime inside the Task Library's last release, 0.4.4.
constexpr Release kTaskLibraryRuntime{{2, 13, 0}};
constexpr int32_t kAnswererLength = 384;
constexpr std::string_view kTaskLibraryOperators[] = {"RaggedTensorToTensor", "TFSentencepieceTokenizeOp"};

void check_task_library_operators(const InspectedModel& model) {
  if (input_kind(model) == InputKind::Regex &&
      find_tokenizer(model.graph_info())->kind != UnitKind::RegexTokenizer)
    refuse("it feeds a single input only with a regex tokenizer", "use MediaPipe");
  // Only its TextEmbedder registers custom operators.
  const bool embeds = model.description.task() == Task::FeatureExtraction;
  check_interpreter(model, std::span(kTaskLibraryOperators, embeds ? 2 : 0));
  for (const Operator& op : model.graph().operators) {
    RuntimeNeed need = unversioned_need(op, model.graph());
    if (const auto release = first_release(op.code, op.version); release > need.release) {
      need = {*release, fmt::format("{} version {}", operator_name(op), op.version)};
    }
    if (need.release > kTaskLibraryRuntime) {
      refuse(
          fmt::format("its last release holds TensorFlow Lite {}, and {} came with {}",
                      kTaskLibraryRuntime.to_string(), need.cause, need.release.to_string()),
          model.is_own_export ? model.export_command("--target mediapipe") : "use the model's float32 form");
    }
  }
}

void check_answerer(const InspectedModel& model) {
  if (input_kind(model) != InputKind::Bert || model.input(0).shape[1] != kAnswererLength) {
    refuse(fmt::format("BertQuestionAnswerer needs three inputs of length {}", kAnswererLength),
           model.export_command(fmt::format("--target mediapipe --sequence-length {}", kAnswererLength)));
  }
  for (const std::string_view name : {"start_logits", "end_logits"}) {
    const int position = find_tensor(model.graph_info().outputs, name);
    if (position < 0 || model.output(position).type != DType::Float32) {
      refuse(fmt::format("BertQuestionAnswerer needs a float32 output that the metadata names '{}'", name),
             model.metadata_command("--task question-answering"));
    }
  }
}

void check_task_library_outputs(const InspectedModel& model) {
  const Task task = model.description.task();
  if (task == Task::QuestionAnswering) return check_answerer(model);
  if (task == Task::TextClassification) {
    if (input_kind(model) != InputKind::Bert) return;
    if (model.graph().outputs.size() != 1) refuse("BertNLClassifier needs exactly one output");
    if (find_tensor(model.graph_info().outputs, "probability") >= 0) return;
    refuse("BertNLClassifier looks for an output that the metadata names 'probability'",
           model.metadata_command("--output-name probability"));
  }
  const Tensor& output = model.output(0);
  if (output.type != DType::Float32 && output.type != DType::UInt8) {
    refuse(fmt::format("outputs must be float32 or uint8, and '{}' is {}", output.name, name_of(output.type)),
           "quantize the float model again without --outputs-type");
  }
}

std::string task_library_class(const InspectedModel& model) {
  const Task task = model.description.task();
  const InputKind kind = input_kind(model);
  if (kind == InputKind::Image) return task == Task::FeatureExtraction ? "ImageEmbedder" : "ImageClassifier";
  if (task == Task::QuestionAnswering) return "BertQuestionAnswerer";
  if (task == Task::FeatureExtraction) return "TextEmbedder";
  return kind == InputKind::Bert ? "BertNLClassifier" : "NLClassifier";
}

}  // namespace

std::optional<int32_t> table_rows(const Graph& graph, TensorId ids) {
  constexpr OpCode kPassIdsOn[] = {
      OpCode::Add,     OpCode::Cast,         OpCode::Concatenation, OpCode::Dequantize, OpCode::ExpandDims,
      OpCode::Pack,    OpCode::Reshape,      OpCode::Select,        OpCode::SelectV2,   OpCode::Slice,
      OpCode::Squeeze, OpCode::StridedSlice, OpCode::Transpose};
  std::vector<bool> holds_ids(graph.tensors.size());
  holds_ids[ids] = true;
  const auto is_ids = [&](TensorId id) { return id != kNoTensor && holds_ids[id]; };
  std::optional<int32_t> rows;
  for (const Operator& op : graph.operators) {
    if (op.outputs.empty() || std::ranges::none_of(op.inputs, is_ids)) continue;
    holds_ids[op.outputs[0]] = std::ranges::count(kPassIdsOn, op.code) > 0;
    const bool gathers = (op.code == OpCode::Gather && op.options.axis == 0) || op.code == OpCode::GatherNd;
    const TensorId table = gathers                              ? op.input(0)
                           : op.code == OpCode::EmbeddingLookup ? op.input(1)
                                                                : kNoTensor;
    if (table != kNoTensor && !is_ids(table))
      rows = std::max(rows.value_or(0), graph.tensors[table].shape[0]);
  }
  return rows;
}

Verdict on_mediapipe(const InspectedModel& model) {
  return verdicts::judge([&] {
    check_for_mediapipe(model);
    Verdict verdict = runs_as(model, mediapipe_task_name(model));
    if (const Verdict older = on_older_runner(model); !older.runs) {
      verdict.notes.push_back("an older release fails, because " + older.reason);
      if (verdict.cure.empty()) verdict.cure = older.cure;
    }
    return verdict;
  });
}

Verdict on_task_library(const InspectedModel& model) {
  return verdicts::judge([&] {
    check_task(model, /*answers_questions=*/true);
    check_container(model);
    check_inputs(model);
    if (Verdict older = on_older_runner(model); !older.runs) return older;
    check_task_library_operators(model);
    check_output_metadata(model);
    check_task_library_outputs(model);
    return runs_as(model, task_library_class(model));
  });
}

}  // namespace textlite::mediapipe
