#include "cli/metadata_flags.h"

namespace textlite::cli {

void add_metadata_flags(Flags& flags, mediapipe::MetadataOptions& options, std::vector<std::string>& labels) {
  const char* heading = "Inputs";
  const auto add = [&](const char* names, auto& target, const char* value, const char* help) -> Flag& {
    return flags.add(names, target, help).value_name(value).group(heading);
  };
  add("--regex", options.regex, "PATTERN", "Split one input's text at this RE2 pattern of delimiters");
  add("--vocab", options.vocabulary, "FILE",
      "A Keras word index in JSON; or, with --regex, lines of `token id`");
  add("--bert-vocab", options.bert_vocabulary, "FILE",
      "A WordPiece vocabulary, one token a line, for three inputs");
  add("--sentencepiece", options.sentencepiece, "FILE", "A SentencePiece model, for three inputs");
  add("--ids-name", options.ids_name, "NAME", "The input for token ids (serving_default_input_word_ids:0)");
  add("--mask-name", options.mask_name, "NAME", "The input for the mask (serving_default_input_mask:0)");
  add("--segment-name", options.segment_name, "NAME",
      "The input for segments (serving_default_input_type_ids:0)");
  add("--mean", options.mean, "X",
      "For an image model, which gets (pixel - mean) / std for pixels from 0 to 255");
  add("--std", options.deviation, "X", "Goes with --mean");

  heading = "Outputs";
  add("--labels", labels, "[LOCALE=]FILE",
      "One label a line, or JSON. Repeat it, with locales, for translations");
  add("--score-calibration", options.calibration, "FILE",
      "For each class, a line of scale,slope,offset[,min_score]");
  flags
      .add_choice("--score-transform", options.score_transform, mediapipe::kScoreTransforms,
                  "Applied to a score before its calibration (identity)")
      .group(heading);
  add("--default-score", options.default_score, "X",
      "For a class with no calibration, or under its min_score (0)");
  add("--score-threshold", options.score_threshold, "X", "Apps drop classes that score less");
  add("--output-name", options.output_name, "NAME",
      "What apps call the output; the Task Library wants `probability`");
  flags
      .add_choice("--task", options.task, mediapipe::kMetadataTasks,
                  "By default what the labels or the graph imply")
      .value_name("TASK")
      .group(heading);

  heading = "About the model";
  add("--name", options.name, "TEXT", "Its name");
  add("--description", options.description, "TEXT", "What it does");
  add("--model-version", options.version, "TEXT", "Its version");
  add("--author", options.author, "TEXT", "Who made it");
  add("--license", options.license, "TEXT", "Its licence");
  add("--min-parser-version", options.min_parser_version, "X.Y.Z",
      "Ask for a newer parser than the metadata needs");
  add("--pack", options.extra_files, "FILE", "One more file to pack in the model; may be repeated");
  add("--encoding", options.encoding, "NAME", "The encoding of the text files, if it is not UTF-8");
}

}  // namespace textlite::cli
