#include "tools/train/encoder.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/tflite/reader.h"
#include "device/tokenize/spec.h"
#include "tools/export/convert.h"
#include "tools/io/file_system.h"
#include "tools/io/source.h"
#include "tools/mediapipe/support.h"
#include "tools/quantize/size_limit.h"
#include "tools/quantize/trim_vocabulary.h"
#include "tools/quantize/weight_only.h"
#include "tools/train/encoder_graph.h"
#include "tools/write/tflite_writer.h"

namespace textlite::train {
namespace {

using quantize::Mode;

Encoder read_encoder(const std::string& path) {
  Encoder encoder{read_tflite_file(path)};
  const Description model = in_context(path, [&] { return describe(encoder.file); });
  const auto refuse = [&](std::string_view fault) {
    fail(ErrorCode::BadInput,
         "{} {}; give --encoder the checkpoint, or the file from `textlite export -m CHECKPOINT --task "
         "feature-extraction NAME.tflite`",
         path, fault);
  };
  if (!model.has_own_manifest) refuse("is not from textlite");
  if (model.task() != Task::FeatureExtraction) refuse(fmt::format("is for {}", name_of(model.task())));
  if (encoder.file.graphs.size() != 1 || encoder.file.signatures.size() != 1 || model.outputs.size() != 1 ||
      encoder.embedding().shape.rank() != 2 || encoder.embedding().type != DType::Float32) {
    refuse("does not give just one float32 vector for a text");
  }
  encoder.manifest = model.manifest;
  // What describes an embedder to MediaPipe is wrong for a classifier.
  std::erase_if(encoder.file.metadata,
                [](const NamedBytes& entry) { return entry.name == metadata::kEntryName; });
  encoder.file.packed_files.clear();
  return encoder;
}

Encoder export_encoder(const CheckpointSource& source, Reporter& reporter) {
  const Checkpoint checkpoint(source, reporter);
  exporter::ExportedModel exported = in_context(checkpoint.name(), [&] {
    return exporter::convert(checkpoint, {.task = Task::FeatureExtraction}, reporter);
  });
  return {std::move(exported.file), std::move(exported.manifest)};
}

int64_t token_count(const Manifest& manifest) {
  return std::ssize(parse_tokenizer(manifest.tokenizer).tokens);
}

}  // namespace

bool Encoder::is_quantized() const {
  return std::ranges::any_of(file.graphs[0].tensors, [](const Tensor& tensor) {
    return tensor.quantization.present() || tensor.type == DType::Float16;
  });
}

Encoder open_encoder(const EncoderOptions& options, Reporter& reporter) {
  const std::string& name = options.encoder.name;
  if (quantize::is_static(options.mode)) {
    fail(ErrorCode::Usage,
         "with --encoder, give --quantize int8-dynamic, int4, fp16 or float32; for {}, train in float32 and "
         "run textlite quantize on the result",
         name_of(options.mode));
  }
  const bool is_file = io::extension_of(name) == ".tflite" && !io::is_folder(name);
  Encoder encoder = is_file ? read_encoder(name) : export_encoder(options.encoder, reporter);
  if (encoder.manifest.tokenizer.empty()) {
    fail(ErrorCode::BadInput,
         "{} has no tokenizer; give --encoder a text model, such as sentence-transformers/all-MiniLM-L6-v2",
         name);
  }
  if (encoder.is_quantized() && options.mode != Mode::Auto)
    fail(ErrorCode::Usage, "{} is quantized already; leave out --quantize", name);
  return encoder;
}

ModelFile quantized_encoder(const ModelFile& file, Mode mode, std::vector<quantize::Sample> typical,
                            int threads, Reporter& reporter) {
  if (mode == Mode::None) return file;
  std::vector<quantize::CalibrationSet> calibration;
  if (!typical.empty()) calibration.push_back({std::move(typical), 0, 1});
  return quantize::quantize_weights(quantize::prepared_float_model(file), {.mode = mode, .threads = threads},
                                    calibration, reporter);
}

int64_t size_when_finished(ModelFile model, const EncoderOptions& options) {
  mediapipe::add_support(model, options.for_mediapipe);
  return static_cast<int64_t>(tflite_size(model));
}

EncoderSize shrink_encoder(Encoder& encoder, const EncoderOptions& options,
                           const std::vector<std::string>& texts, int64_t spare_bytes, Reporter& reporter) {
  const int64_t layers = count_layers(encoder.file.graphs[0]);
  const int64_t tokens = token_count(encoder.manifest);
  const bool is_auto = options.mode == Mode::Auto;
  EncoderSize size{is_auto ? Mode::Int8Dynamic : options.mode, layers, layers, tokens, tokens};
  if (!options.max_bytes) return size;

  const int64_t budget = *options.max_bytes - spare_bytes;
  Reporter silent;
  const auto bytes_of = [&](const ModelFile& file) {
    reporter.poll();
    return size_when_finished(quantized_encoder(file, size.mode, {}, options.threads, silent), options);
  };
  const auto trimmed = [&](const ModelFile& file, std::optional<size_t> most) {
    return quantize::trim_vocabulary(file, texts, {}, most);
  };
  const auto settle_on = [&](ModelFile file) {
    encoder.manifest = describe(file).manifest;
    encoder.file = std::move(file);
    size.tokens = token_count(encoder.manifest);
    return size;
  };
  if (bytes_of(encoder.file) <= budget) return size;
  const ModelFile needed = trimmed(encoder.file, {}).model;
  int64_t needed_bytes = bytes_of(needed);
  if (needed_bytes > budget && is_auto) {
    size.mode = Mode::Int4;
    if (bytes_of(encoder.file) <= budget) return size;
    needed_bytes = bytes_of(needed);
  }

  ModelFile kept = encoder.file;
  if (needed_bytes > budget && layers > 1) {
    // The tokens get what the texts need, or else a third of the room.
    const int64_t bare_bytes = bytes_of(trimmed(kept, 0).model);
    const int64_t token_bytes = std::min(needed_bytes - bare_bytes, budget / 3);
    const int64_t layer_bytes = (needed_bytes - bytes_of(with_first_layers(needed, 1))) / (layers - 1);
    const int64_t excess = std::max<int64_t>(bare_bytes + token_bytes - budget, 0);
    // Layers that share their weights, as in ALBERT, would save next to nothing.
    if (10 * layer_bytes * layers > needed_bytes)
      size.layers = std::max<int64_t>(layers - (excess + layer_bytes - 1) / layer_bytes, 1);
    kept = with_first_layers(kept, size.layers);
  }
  const quantize::VocabularySize fitted = quantize::largest_vocabulary(tokens, budget, [&](size_t most) {
    const quantize::TrimmedModel model = trimmed(kept, most);
    return quantize::VocabularySize{most, model.tokens, bytes_of(model.model)};
  });
  if (fitted.bytes <= budget) return settle_on(trimmed(kept, fitted.asked).model);
  fail(ErrorCode::BadInput,
       "a model on {} does not fit in {} bytes; give a --max-size of at least {}kB, or leave out --encoder",
       options.encoder.name, *options.max_bytes, (fitted.bytes + spare_bytes) / 1000 + 1);
}

}  // namespace textlite::train
