#include "tools/io/documents.h"

#include <algorithm>

#include "device/base/error.h"
#include "tools/io/file_system.h"
#include "tools/io/option_checks.h"
#include "tools/io/paths.h"
#include "tools/io/source.h"
#include "tools/io/text_stream.h"

namespace textlite::io {
namespace {

bool is_markdown(const std::string& path) {
  return is_one_of(extension_of(path), {".md", ".markdown", ".mdx"});
}

/// That of the front matter, or else a heading on the first line.
std::string_view markdown_title(std::string_view text) {
  std::string_view line = trim(take_part(text, '\n'));
  if (line == "---") {
    while (!text.empty() && trim(line = take_part(text, '\n')) != "---") {
      if (!line.starts_with("title:")) continue;
      const std::string_view title = trim(line.substr(sizeof "title"));
      const bool is_quoted =
          title.size() > 1 && title.front() == title.back() && (title[0] == '"' || title[0] == '\'');
      return is_quoted ? title.substr(1, title.size() - 2) : title;
    }
    line = {};
  }
  while (line.empty() && !text.empty()) line = trim(take_part(text, '\n'));
  if (line.starts_with("# ")) return trim(line.substr(1));
  return trim(take_part(text, '\n')).starts_with("==") ? line : "";
}

ReadDocument read_document_file(const std::string& path, const std::string& id, const std::string& encoding) {
  ReadDocument document{.row = {.place = path, .id = id}, .is_file = true};
  const std::string extension = extension_of(path);
  if (!is_markdown(path) && !is_one_of(extension, {"", ".txt", ".text", ".rst", ".adoc", ".org"})) {
    document.fault = "it is not a text or Markdown file";
    return document;
  }
  if (!is_file(path)) {  // a pipe would never end
    document.fault = "it is not a regular file";
    return document;
  }
  Row& row = document.row;
  try {
    row.text = read_text_file(path, encoding);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::Io || error.code() == ErrorCode::Usage) throw;
    std::string_view message = error.what();
    if (message.starts_with(path + ": ")) message.remove_prefix(path.size() + 2);
    document.fault =
        message.starts_with(path + " is ") ? "it" + std::string(message.substr(path.size())) : message;
    return document;
  }
  if (is_markdown(path)) row.title = markdown_title(row.text);
  if (row.title.empty() && !row.text.empty()) {
    const std::string name = file_name_of(path);
    row.title = name.substr(0, name.rfind('.'));
  }
  return document;
}

std::vector<Route> document_files(const std::string& folder, const std::string& except) {
  std::vector<Route> files = list_files(folder);
  std::erase_if(files, [&](const Route& file) {
    return file.back() == file_name_of(except) && is_same_file(except, path_along(folder, file));
  });
  return files;
}

bool is_data_file(const std::string& path, const ReadOptions& options) {
  return options.content_of(path) != nullptr || path == "-" || (!is_folder(path) && !is_markdown(path));
}

void read_document_rows(const std::string& path, const ReadOptions& options, Reporter& reporter,
                        FunctionRef<void(ReadDocument&&)> receive) {
  ColumnNames columns;
  Reader reader(path, {.input = Input::Document, .found_columns = &columns}, options, &reporter);
  uint64_t number = 0;
  for (Row row; reader.next(row);) {
    if (++number == 1 && !columns.unused.empty()) {
      reporter.note(fmt::format("Not indexed: '{}'. To index several columns, give --text-column for each.",
                                join(at_most(20, columns.unused), "', '")));
    }
    if (number == 1 && !row.id)
      reporter.note("There is no id column, so each row's id is its number, from 1; --id-column names one.");
    row.id = row.id ? std::string(trim(*row.id)) : std::to_string(number);
    receive({std::move(row)});
  }
}

}  // namespace

void read_documents(const std::string& path, const ReadOptions& options, const std::string& except,
                    Reporter& reporter, FunctionRef<void(ReadDocument&&)> receive) {
  if (is_data_file(path, options)) return read_document_rows(path, options, reporter, receive);
  require_usage(options.text_columns.empty() && options.id_column.empty() && options.title_column.empty(),
                "text files have no columns; leave out --id-column, --title-column and --text-column");
  if (!options.encoding.empty()) transcoder_from(options.encoding);  // a wrong name is no fault of a file's
  if (!is_folder(path)) {
    InputFile::open(path, path);  // says why not
    return receive(read_document_file(path, file_name_of(path), options.encoding));
  }
  for (const Route& file : document_files(path, except))
    receive(read_document_file(path_along(path, file), join(file, "/"), options.encoding));
}

uint64_t count_documents(const std::string& path, const ReadOptions& options, const std::string& except) {
  if (!is_data_file(path, options)) return is_folder(path) ? document_files(path, except).size() : 1;
  if (options.content_of(path) == nullptr && (path == "-" || !is_file(path))) return 0;
  uint64_t count = 0;
  Reporter silent;
  read_document_rows(path, options, silent, [&](ReadDocument&& /*document*/) { ++count; });
  return count;
}

}  // namespace textlite::io
