#include "cli/metadata_flags.h"

namespace textlite::cli {

void add_metadata_flags(Flags& flags, mediapipe::MetadataOptions& options, std::vector<std::string>& labels) {
  flags.start_group("Inputs");
  flags.add("--regex PATTERN", options.regex, "Split one input's text at this RE2 pattern of delimiters");
  flags.add("--vocab FILE", options.vocabulary,
            "A Keras word index in JSON; or, with --regex, lines of `token id`");
  flags.add("--bert-vocab FILE", options.bert_vocabulary,
            "A WordPiece vocabulary, one token a line, for three inputs");
  flags.add("--sentencepiece FILE", options.sentencepiece, "A SentencePiece model, for three inputs");
  flags.add("--ids-name NAME", options.ids_name,
            "The input for token ids (serving_default_input_word_ids:0)");
  flags.add("--mask-name NAME", options.mask_name, "The input for the mask (serving_default_input_mask:0)");
  flags.add("--segment-name NAME", options.segment_name,
            "The input for segments (serving_default_input_type_ids:0)");
  flags.add("--mean X", options.mean,
            "For an image model, which gets (pixel - mean) / std for pixels from 0 to 255");
  flags.add("--std X", options.deviation, "Goes with --mean");

  flags.start_group("Outputs");
  flags.add("--labels [LOCALE=]FILE", labels,
            "One label a line, or JSON. Repeat it, with locales, for translations");
  flags.add("--score-calibration FILE", options.calibration,
            "For each class, a line of scale,slope,offset[,min_score]");
  flags.add_choice("--score-transform", options.score_transform, mediapipe::kScoreTransforms,
                   "Applied to a score before its calibration (identity)");
  flags.add("--default-score X", options.default_score,
            "For a class with no calibration, or under its min_score (0)");
  flags.add("--score-threshold X", options.score_threshold, "Apps drop classes that score less");
  flags.add("--output-name NAME", options.output_name,
            "What apps call the output; the Task Library wants `probability`");
  flags.add_choice("--task TASK", options.task, mediapipe::kMetadataTasks,
                   "By default what the labels or the graph imply");

  flags.start_group("About the model");
  flags.add("--name TEXT", options.name, "Its name");
  flags.add("--description TEXT", options.description, "What it does");
  flags.add("--model-version TEXT", options.version, "Its version");
  flags.add("--author TEXT", options.author, "Who made it");
  flags.add("--license TEXT", options.license, "Its licence");
  flags.add("--min-parser-version X.Y.Z", options.min_parser_version,
            "Ask for a newer parser than the metadata needs");
  flags.add("--pack FILE", options.extra_files, "One more file to pack in the model; may be repeated");
  flags.add("--encoding NAME", options.encoding, "The encoding of the text files, if it is not UTF-8");
}

}  // namespace textlite::cli
