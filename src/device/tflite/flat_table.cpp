#include "device/tflite/flat_table.h"

#include "device/base/error.h"
#include "device/graph/dtype.h"

namespace textlite {

template <typename T>
T FlatTable::number_at(size_t position) const {
  return load_element<T>(bytes_at(position, sizeof(T)).data());
}

FlatTable FlatTable::root_of(std::span<const uint8_t> buffer) {
  FlatTable whole;
  whole.buffer_ = buffer;
  return {buffer, whole.follow(0)};
}

// A table starts with the distance back to its directory: two sizes, then an offset for each field.
FlatTable::FlatTable(std::span<const uint8_t> buffer, size_t start) : buffer_(buffer), start_(start) {
  directory_ = start - number_at<int32_t>(start);
  const size_t directory_bytes = bytes_at(directory_, number_at<uint16_t>(directory_)).size();
  if (directory_bytes < 4)
    fail(ErrorCode::Damaged, "the table at byte {} is damaged; get the file again", start);
  field_count_ = static_cast<int>(directory_bytes / 2) - 2;
}

std::span<const uint8_t> FlatTable::bytes_at(uint64_t position, uint64_t count) const {
  if (position > buffer_.size() || count > buffer_.size() - position) {
    fail(ErrorCode::Damaged,
         "it is cut short or damaged (a field lies outside its {} bytes); get the file again",
         buffer_.size());
  }
  return buffer_.subspan(position, count);
}

size_t FlatTable::follow(size_t position) const {
  return bytes_at(uint64_t{position} + number_at<uint32_t>(position), 0).data() - buffer_.data();
}

size_t FlatTable::position_of(int field) const {
  if (field >= field_count_) return 0;
  const auto offset = number_at<uint16_t>(directory_ + 4 + 2 * field);
  return offset == 0 ? 0 : start_ + offset;
}

std::span<const uint8_t> FlatTable::number_bytes(int field, size_t width) const {
  return bytes_at(position_of(field), width);
}

std::span<const uint8_t> FlatTable::vector_bytes(int field, size_t width) const {
  if (!has(field)) return {};
  const size_t start = follow(position_of(field));
  return bytes_at(start + 4, uint64_t{number_at<uint32_t>(start)} * width);
}

std::string_view FlatTable::text(int field) const {
  const std::span<const uint8_t> bytes = vector_bytes(field);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

FlatTable FlatTable::table(int field) const {
  return has(field) ? FlatTable(buffer_, follow(position_of(field))) : FlatTable();
}

}  // namespace textlite
