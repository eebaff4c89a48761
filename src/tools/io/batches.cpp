#include "tools/io/batches.h"

#include <algorithm>

#include "device/base/columns.h"
#include "device/base/utf8.h"
#include "tools/io/text_stream.h"

namespace textlite::io {
namespace {

Row named_row(const TextSource& source, size_t index, Input input) {
  if (!source.text_files.empty()) {
    const std::string& path = source.text_files[index];
    return {.place = path, .text = read_text_file(path, source.columns.encoding)};
  }
  const std::string& text = source.texts[index];
  if (input == Input::Image) {
    if (text.empty()) fail(ErrorCode::BadInput, "the path of a picture is empty");
    return {.image_path = text};
  }
  Row row{.place = source.texts.size() == 1 ? "" : fmt::format("text {}", index + 1), .text = text};
  in_place_of(row, [&] { check_typed_text(text); });
  return row;
}

/// Returns whether it warned.
bool warn_of_lacking_columns(const Row& row, std::span<const std::string> columns, Reporter& reporter) {
  if (columns.size() < 2) return false;
  const size_t cells = 1 + std::ranges::count(row.text, kColumnSeparator);
  if (cells >= columns.size()) return false;
  reporter.warn(
      fmt::format("the model reads the columns '{}', and a text gives nothing for '{}'; give a file that has "
                  "them all, or "
                  "join them with the character U+001F",
                  join(columns, "', '"), join(columns.first(columns.size() - cells), "', '")));
  return true;
}

}  // namespace

void check_typed_text(const std::string& text) {
  if (const size_t byte = utf8::find_invalid(text); byte != std::string::npos) {
    fail(ErrorCode::BadInput,
         "a text is not UTF-8 at byte {}; convert it, or use --input FILE --encoding NAME", byte + 1);
  }
}

Batches::Batches(const TextSource& source, const Needs& needs, Reporter& reporter)
    : source_(source), needs_(needs), reporter_(reporter) {
  if (!source.input.empty()) reader_.emplace(source.input, needs, source.columns, &reporter);
}

bool Batches::read(Row& row) {
  if (reader_) return reader_->next(row);
  if (named_rows_ == source_.texts.size() + source_.text_files.size()) return false;
  row = named_row(source_, named_rows_++, needs_.input);
  return true;
}

std::vector<Row> Batches::next() {
  constexpr size_t kRowsInBatch = 128;
  constexpr size_t kTextBytesInBatch = 1 << 20;
  if (error_) std::rethrow_exception(error_);
  std::vector<Row> batch;
  batch.reserve(kRowsInBatch);
  would_wait_ = false;
  try {
    for (size_t bytes = 0; batch.size() < kRowsInBatch && bytes < kTextBytesInBatch && !would_wait_;) {
      Row row;
      is_done_ = is_done_ || !read(row);
      if (is_done_) break;
      has_warned_ = has_warned_ || warn_of_lacking_columns(row, needs_.text_columns, reporter_);
      // Pictures go one by one: they are large, and gain nothing from company.
      bytes +=
          row.image_path.empty() ? row.text.size() + (row.pair ? row.pair->size() : 0) : kTextBytesInBatch;
      batch.push_back(std::move(row));
      would_wait_ = reader_ && reader_->would_wait();
    }
  } catch (const Error&) {
    if (batch.empty()) throw;
    error_ = std::current_exception();
  }
  return batch;
}

void for_each_batch(const TextSource& source, const Needs& needs, Reporter& reporter,
                    FunctionRef<void(std::span<Row>)> receive) {
  Batches batches(source, needs, reporter);
  while (true) {
    std::vector<Row> batch = batches.next();
    if (batch.empty()) return;
    receive(batch);
  }
}

}  // namespace textlite::io
