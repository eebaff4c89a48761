#include "cli/input_flags.h"

#include <algorithm>
#include <filesystem>

#include "cli/column_flags.h"
#include "device/base/error.h"
#include "tools/jobs/running.h"

namespace textlite::cli {
namespace {

/// A file that is there, or a misspelt name of one.
bool names_a_file(const std::string& text) {
  std::error_code absent;
  if (text.find_first_of("./") != std::string::npos && std::filesystem::is_regular_file(text, absent))
    return true;
  const auto has_extension = [&](const char* extension) { return text.ends_with(extension); };
  return text.find_first_of(" \n:") == std::string::npos &&
         std::ranges::any_of(std::initializer_list<const char*>{".txt", ".csv", ".tsv", ".jsonl"},
                             has_extension);
}

}  // namespace

void add_text_arguments(Flags& flags, io::TextSource& source, const char* help) {
  flags.add("TEXT", source.texts, help);
  flags.add("--input", source.input, "Read the texts from a data file; - is standard input")
      .value_name("FILE");
  flags.add("--text-file", source.text_files, "Read one whole text from a file; may be repeated")
      .value_name("FILE");
  add_column_flags(flags, source.columns);
  flags.add("--id-column", source.columns.id_column, "Copy this column to each JSON line as \"id\"")
      .value_name("COLUMN")
      .group("Data files");
}

void check_text_source(const io::TextSource& source) {
  io::require_usage(!source.texts.empty() + !source.text_files.empty() + !source.input.empty() == 1,
                    "give one of TEXT, --text-file FILE and --input FILE (- for standard input)");
  io::require_usage(source.columns.id_column.empty() || !source.input.empty(),
                    "--id-column needs --input FILE");
  io::require_usage(
      source.texts != std::vector<std::string>{"-"},
      "to read standard input, give --input - for a text a line, or --text-file - for one text");
  if (!source.texts.empty() && std::ranges::all_of(source.texts, names_a_file)) {
    refuse_file_as_text(source.texts[0], "--input for its rows, or --text-file for one whole text");
  }
}

void refuse_file_as_text(const std::string& text, const char* flag) {
  if (!names_a_file(text)) return;
  fail(ErrorCode::Usage,
       "'{}' is a file's name, and would be taken as the text itself; give it to {} (if the name is the "
       "text, put "
       "a space after it)",
       text, flag);
}

void add_model_flags(Flags& flags, ModelOptions& options, std::optional<std::string>& prompt) {
  flags.add("--prompt", prompt, "Put one of the model's prompts, or this text, before each text")
      .value_name("NAME|TEXT");
  add_tokenizer_flag(flags, options.mediapipe_tokenizer);
  flags.add("--signature", options.signature, "Which of the model's signatures to run").value_name("NAME");
}

void add_tokenizer_flag(Flags& flags, bool& as_mediapipe) {
  flags.add_choice("--tokenizer", as_mediapipe, jobs::kTokenizers, "`mediapipe` gives what an app will see");
}

}  // namespace textlite::cli
