// MediaPipe's metadata and the zip of packed files: read, shown, judged, used, and written again.

#include "device/tasks/preprocessor.h"
#include "device/tflite/reader.h"
#include "harness.h"
#include "tools/inspect/inspection.h"
#include "tools/mediapipe/keras.h"
#include "tools/mediapipe/metadata_view.h"
#include "tools/mediapipe/metadata_writer.h"
#include "tools/write/tflite_writer.h"

namespace textlite::fuzz {

bool use_metadata(const Bytes& input) {
  // Inside the zip, a checksum stops every change to these kinds of file.
  if (!looks_like_tflite(input)) {
    metadata::parse_labels(input.text());
    succeeds([&] { metadata::parse_sigmoids(input.text()); });
    Reporter silent;
    succeeds([&] { mediapipe::keras_input(input.text(), 100, silent); });
    succeeds([&] { mediapipe::labels_in_json(input.text(), "labels.json"); });
  }
  succeeds([&] { to_json(inspect::inspect_model(input, "model.tflite")); });
  ModelFile file = read_tflite(input);
  for (const NamedBytes& packed : file.packed_files) touch(packed.bytes.text());
  may_exhaust_memory(
      [&] { Preprocessor(file, {.mediapipe_tokenizer = true}).feeds({.text = std::string(kText)}); });
  if (const auto info = metadata::read(file)) {
    succeeds([&] { mediapipe::summarize_metadata(file); });
    succeeds([&] { mediapipe::metadata_json_line(file); });
    mediapipe::store_metadata(*info, file);
  }
  // What textlite writes, it must be able to read.
  const Bytes written = tflite_bytes(file);
  if (!succeeds([&] { metadata::read(read_tflite(written)); })) std::abort();
  return true;
}

}  // namespace textlite::fuzz
