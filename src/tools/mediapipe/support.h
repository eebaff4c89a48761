#pragma once

#include <string>
#include <string_view>

#include "device/tasks/manifest.h"
#include "device/tokenize/mediapipe_tokenizer.h"
#include "tools/mediapipe/task_metadata.h"

/// Gives textlite's own files MediaPipe's metadata, where MediaPipe then gives the model's answers.
namespace textlite::mediapipe {

inline constexpr std::string_view kCaseDifference = "it lowers A to Z, and this model is cased";
inline constexpr std::string_view kPairDifference = "it feeds one text, and this model scores a pair";
inline constexpr std::string_view kCropDifference =
    "it stretches a whole picture, and this model cuts out the centre";

/// Whether the labels are those of a cross-encoder, of inference or of paraphrase detection.
bool scores_pairs(const Manifest& manifest);

/// Why an app gives the graph other ids than the manifest's tokenizer does, to follow "because"; or empty.
/// The app has the `packed` tokenizer, or else the one that `add_support` makes, which must be expressible.
/// Texts with an unknown token are not compared, since the graph has the last word on those.
std::string input_difference(const ModelFile& model, const Manifest& manifest, const TokenizerSpec& spec,
                             const MediaPipeTokenizer* packed = nullptr);

/// Call it last, after quantizing and trimming. It adds the metadata, or renews the tokenizer in what is
/// there. Where the answers would differ and MediaPipe is not the target, the model is left with no tokenizer
/// that apps can find, so they refuse it. Other tools' files stay as they are. Throws if MediaPipe is the
/// target and no metadata could make it take the model.
void add_support(ModelFile& model, bool is_target);

}  // namespace textlite::mediapipe
