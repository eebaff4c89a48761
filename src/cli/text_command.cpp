#include "cli/text_command.h"

#include <algorithm>
#include <filesystem>

#include "cli/input_flags.h"
#include "device/base/error.h"
#include "tools/io/json_writer.h"

namespace textlite::cli {
namespace {

/// A file that is there, or a misspelt name of one.
bool names_a_file(const std::string& text) {
  std::error_code absent;
  if (text.find_first_of("./") != std::string::npos && std::filesystem::is_regular_file(text, absent))
    return true;
  return text.find_first_of(" \n:") == std::string::npos &&
         io::is_one_of(text.substr(std::min(text.rfind('.'), text.size())),
                       {".txt", ".csv", ".tsv", ".jsonl"});
}

}  // namespace

void TextCommand::declare_texts(Flags& flags, const char* help) {
  flags.add("TEXT", source_.texts, help);
  flags.add("--input FILE", source_.input, "Read the texts from a data file; - is standard input");
  flags.add("--text-file FILE", source_.text_files, "Read one whole text from a file; may be repeated");
  add_column_flags(flags, source_.columns);
  flags.add("--id-column COLUMN", source_.columns.id_column, "Copy this column to each JSON line as \"id\"")
      .heading = "Data files";
}

void TextCommand::check_texts() const {
  const auto& [texts, files, input, columns] = source_;
  io::require_usage(!texts.empty() + !files.empty() + !input.empty() == 1,
                    "give one of TEXT, --text-file FILE and --input FILE (- for standard input)");
  io::require_usage(
      texts != std::vector<std::string>{"-"},
      "to read standard input, give --input - for a text a line, or --text-file - for one text");
  if (!texts.empty() && std::ranges::all_of(texts, names_a_file)) {
    refuse_file_as_text(texts[0], "--input for its rows, or --text-file for one whole text");
  }
}

void TextCommand::refuse_file_as_text(const std::string& text, const char* flag) {
  if (!names_a_file(text)) return;
  fail(ErrorCode::Usage,
       "'{}' is a file's name, and would be taken as the text itself; give it to {} (if the name is the "
       "text, put a space after it)",
       text, flag);
}

void TextCommand::answer_batches(const io::Needs& needs, Reporter& reporter,
                                 FunctionRef<void(std::span<io::Row>)> answer) {
  io::require_usage(source_.columns.id_column.empty() || !source_.input.empty(),
                    "--id-column needs --input FILE");
  try {
    io::for_each_batch(source_, needs, reporter, [&](std::span<io::Row> rows) {
      answer(rows);
      flush();
    });
  } catch (const Error&) {
    flush();
    throw;
  }
  if (truncated_ == 0 || json_) return;
  reporter.warn(truncated_ == 1
                    ? "a text was too long for the model, and was cut"
                    : fmt::format("{} texts were too long for the model, and were cut", truncated_));
}

void TextCommand::flush() {
  table_.print();
  flush_output();
}

void TextCommand::print_json(const io::Row& row, std::string json) {
  if (!row.id) return print_line(json);
  io::JsonWriter id;
  row.has_numeric_id ? id.key("id").raw(*row.id) : id.field("id", *row.id);
  print_line(json.insert(1, id.text() + ", "));
}

}  // namespace textlite::cli
