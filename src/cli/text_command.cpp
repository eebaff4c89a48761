#include "cli/text_command.h"

#include <algorithm>

#include "cli/input_flags.h"
#include "device/base/error.h"
#include "tools/io/file_system.h"
#include "tools/io/json_writer.h"

namespace textlite::cli {
namespace {

/// A file that is there, or a misspelt name of one.
bool names_a_file(const std::string& text) {
  if (text.ends_with(' ')) return false;  // Windows would drop the space
  // Windows would log in to the host that a text such as //host/share names.
  const bool names_a_host = text.find_first_not_of("/\\") > 1;
  if (!names_a_host && text.find_first_of("./\\") != std::string::npos && io::is_file(text)) return true;
  return text.find_first_of(" \n:") == std::string::npos &&
         io::is_one_of(text.substr(std::min(text.rfind('.'), text.size())),
                       {".txt", ".csv", ".tsv", ".jsonl"});
}

}  // namespace

void TextCommand::declare_texts(Flags& flags, const char* help, const char* name) {
  flags.add(name, source_.texts, help);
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
  answer_texts(reporter, [&] {
    io::for_each_batch(source_, needs, reporter, [&](std::span<io::Row> rows) {
      answer(rows);
      flush();
    });
  });
}

void TextCommand::answer_texts(Reporter& reporter, FunctionRef<void()> answer) {
  io::require_usage(source_.columns.id_column.empty() || !source_.input.empty(),
                    "--id-column needs --input FILE");
  try {
    answer();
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

std::string TextCommand::with_id(const io::Row& row, std::string json) {
  if (!row.id) return json;
  io::JsonWriter id;
  row.has_numeric_id ? id.key("id").raw(*row.id) : id.field("id", *row.id);
  return json.insert(1, id.text() + ", ");
}

}  // namespace textlite::cli
