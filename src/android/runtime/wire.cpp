#include "android/runtime/wire.h"

#include <flatbuffers/minireflect.h>

#include <cmath>

#include "device/base/error.h"

namespace textlite::android {
namespace {

constexpr size_t kOffsetBytes = sizeof(flatbuffers::uoffset_t);

uint64_t table_bytes(const void* table, const flatbuffers::TypeTable& type, uint64_t limit) {
  uint64_t bytes = 0;
  for (flatbuffers::voffset_t id = 0; id < type.num_elems; ++id) {
    bytes += StoredField(table, type, flatbuffers::FieldIndexToOffset(id)).content_bytes(limit - bytes);
  }
  return bytes;
}

}  // namespace

void verify_file(std::span<const uint8_t> file, const AndroidFormat& format,
                 const flatbuffers::TypeTable& root, FunctionRef<bool(flatbuffers::Verifier&)> verify_root) {
  if (!format.marks(file)) {
    for (const AndroidFormat& other : {kLanguageFile, kAnnotatorFile}) {
      if (other.marks(file))
        fail(ErrorCode::BadInput, "it is {}, not {}", other.description, format.description);
    }
    fail(ErrorCode::BadInput, "it is not {}", format.description);
  }
  constexpr size_t kLargestFile = size_t{256} << 20;  // Android's own are under 1 MB
  if (file.size() > kLargestFile) {
    fail(ErrorCode::TooLarge, "it has {} bytes, past the limit of {} MiB; get the file again", file.size(),
         kLargestFile >> 20);
  }
  // Offsets may lead to the same data many times, so both walks have a budget.
  constexpr int kDeepest = 16;
  constexpr uint64_t kMostRepeats = 8;
  flatbuffers::Verifier verifier(file.data(), file.size(), kDeepest, file.size());
  if (!verify_root(verifier)) {
    fail(ErrorCode::Damaged,
         "it is cut short or damaged (its tables do not fit its {} bytes); get the file again", file.size());
  }
  table_bytes(flatbuffers::GetRoot<flatbuffers::Table>(file.data()), root, kMostRepeats * file.size());
}

const void* empty_part() {
  static constexpr uint64_t kZeros[2] = {};
  return kZeros;
}

std::vector<std::string_view> texts_of(
    const flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>* list) {
  std::vector<std::string_view> texts;
  for (const flatbuffers::String* text : or_empty(list)) texts.push_back(text_of(text));
  return texts;
}

StoredField::StoredField(const void* table, const flatbuffers::TypeTable& type,
                         flatbuffers::voffset_t field) {
  using flatbuffers::Offset, flatbuffers::String, flatbuffers::Table, flatbuffers::Vector;
  const size_t id = (field - flatbuffers::FieldIndexToOffset(0)) / sizeof field;
  name = type.names[id];
  code = type.type_codes[id];
  if (code.base_type == flatbuffers::ET_SEQUENCE) table_type = type.type_refs[code.sequence_ref]();
  width = flatbuffers::InlineSize(static_cast<flatbuffers::ElementaryType>(code.base_type), table_type);

  const Table& source = *static_cast<const Table*>(table);
  if (!source.CheckField(field)) return;
  if (table_type != nullptr && code.is_repeating) {
    for (const Table* element : *source.GetPointer<const Vector<Offset<Table>>*>(field))
      tables.push_back(element);
  } else if (table_type != nullptr) {
    tables = {source.GetPointer<const Table*>(field)};
  } else if (code.base_type == flatbuffers::ET_STRING) {
    if (code.is_repeating) texts = texts_of(source.GetPointer<const Vector<Offset<String>>*>(field));
    if (!code.is_repeating) bytes = text_of(source.GetPointer<const String*>(field));
  } else if (code.is_repeating) {
    const auto* numbers = source.GetPointer<const Vector<char>*>(field);
    bytes = {numbers->data(), numbers->size() * width};
  } else {
    bytes = {reinterpret_cast<const char*>(source.GetAddressOf(field)), width};
  }
}

uint64_t StoredField::content_bytes(uint64_t limit) const {
  if (code.base_type == flatbuffers::ET_FLOAT && !code.is_repeating && !bytes.empty()) {
    const auto value = flatbuffers::ReadScalar<float>(bytes.data());
    if (!std::isfinite(value)) fail(ErrorCode::Damaged, "its {} is {}; get the file again", name, value);
  }
  uint64_t total = bytes.size() + uint64_t{kOffsetBytes} * (texts.size() + tables.size());
  for (const std::string_view text : texts) total += text.size();
  if (total > limit) fail(ErrorCode::Damaged, "its tables repeat far beyond its size; get the file again");
  for (const void* table : tables) total += table_bytes(table, *table_type, limit - total);
  return total;
}

}  // namespace textlite::android
