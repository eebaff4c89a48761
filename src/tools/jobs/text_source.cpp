#include "tools/jobs/text_source.h"

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/evaluate/examples.h"

namespace textlite::jobs {

void check_typed_text(const std::string& text) {
  if (const size_t byte = utf8::find_invalid(text); byte != std::string::npos) {
    fail(ErrorCode::BadInput,
         "a text is not UTF-8 at byte {}; convert it, or use --input FILE --encoding NAME", byte + 1);
  }
}

void for_each_batch(const TextSource& source, const io::Needs& needs,
                    FunctionRef<void(std::span<const io::Row>)> receive) {
  if (!source.input.empty()) {
    io::Reader reader(source.input, needs, source.columns);
    return evaluate::for_each_batch(reader, receive);
  }
  std::vector<io::Row> rows;
  for (const std::string& text : source.texts) {
    rows.push_back(
        {.place = source.texts.size() > 1 ? fmt::format("text {}", rows.size() + 1) : "", .text = text});
    in_place_of(rows.back(), [&] { check_typed_text(text); });
  }
  receive(rows);
}

}  // namespace textlite::jobs
