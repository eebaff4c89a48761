#include "tools/io/batches.h"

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

}  // namespace

void check_typed_text(const std::string& text) {
  if (const size_t byte = utf8::find_invalid(text); byte != std::string::npos) {
    fail(ErrorCode::BadInput,
         "a text is not UTF-8 at byte {}; convert it, or use --input FILE --encoding NAME", byte + 1);
  }
}

void for_each_batch(const TextSource& source, const Needs& needs, Reporter& reporter,
                    FunctionRef<void(std::span<Row>)> receive) {
  constexpr size_t kRowsInBatch = 128;
  constexpr size_t kTextBytesInBatch = 1 << 20;
  std::optional<Reader> reader;
  if (!source.input.empty()) reader.emplace(source.input, needs, source.columns, &reporter);
  std::vector<Row> batch;
  size_t bytes = 0;
  const auto flush = [&] {
    if (!batch.empty()) receive(batch);
    batch.clear();
    bytes = 0;
  };
  for (size_t index = 0; reader || index < source.texts.size() + source.text_files.size(); ++index) {
    Row row;
    try {
      if (!reader) row = named_row(source, index, needs.input);
      if (reader && !reader->next(row)) break;
    } catch (const Error&) {
      flush();
      throw;
    }
    // Pictures go one by one: they are large, and gain nothing from company.
    bytes += row.image_path.empty() ? row.text.size() + (row.pair ? row.pair->size() : 0) : kTextBytesInBatch;
    batch.push_back(std::move(row));
    if (batch.size() == kRowsInBatch || bytes >= kTextBytesInBatch || (reader && reader->would_wait()))
      flush();
  }
  flush();
}

}  // namespace textlite::io
