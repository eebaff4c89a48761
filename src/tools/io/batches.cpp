#include "tools/io/batches.h"

#include "device/base/utf8.h"
#include "tools/io/json_writer.h"
#include "tools/io/text_stream.h"

namespace textlite::io {
namespace {

constexpr size_t kRowsInBatch = 128;
constexpr size_t kTextBytesInBatch = 1 << 20;

/// The row's share of a batch. Pictures go one by one: they are large, and gain nothing from company.
size_t bytes_in_batch(const Row& row) {
  return row.image_path.empty() ? row.text.size() + (row.pair ? row.pair->size() : 0) : kTextBytesInBatch;
}

void gather_batches(FunctionRef<bool(Row&)> next, FunctionRef<bool()> would_wait,
                    FunctionRef<void(std::span<Row>)> receive) {
  std::vector<Row> batch;
  size_t bytes = 0;
  const auto flush = [&] {
    if (!batch.empty()) receive(batch);
    batch.clear();
    bytes = 0;
  };
  while (true) {
    Row row;
    try {
      if (!next(row)) break;
    } catch (const Error&) {
      flush();
      throw;
    }
    bytes += bytes_in_batch(row);
    batch.push_back(std::move(row));
    if (batch.size() == kRowsInBatch || bytes >= kTextBytesInBatch || would_wait()) flush();
  }
  flush();
}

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
  Row row{.place = source.has_one_text() ? "" : fmt::format("text {}", index + 1), .text = text};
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
  if (!source.input.empty()) {
    Reader reader(source.input, needs, source.columns, &reporter);
    return gather_batches([&](Row& row) { return reader.next(row); }, [&] { return reader.would_wait(); },
                          receive);
  }
  size_t index = 0;
  const auto next = [&](Row& row) {
    if (index == source.texts.size() + source.text_files.size()) return false;
    row = named_row(source, index++, needs.input);
    return true;
  };
  gather_batches(
      next, [] { return false; }, receive);
}

std::string with_id(const Row& row, std::string json) {
  if (!row.id) return json;
  JsonWriter id;
  row.has_numeric_id ? id.key("id").raw(*row.id) : id.field("id", *row.id);
  return json.insert(1, id.text() + ", ");
}

}  // namespace textlite::io
