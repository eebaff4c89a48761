#include "device/tflite/stored_zip.h"

#include <array>
#include <optional>

#include "device/base/error.h"

namespace textlite {
namespace {

constexpr size_t kLongestZipComment = 0xFFFF;

/// Table k holds the CRC-32 of each byte followed by k zero bytes, so that eight bytes go in one step.
constexpr auto kCrcTables = [] {
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0xEDB88320 : 0);
      table[byte] = crc;
    }
  }
  return tables;
}();

[[noreturn]] void fail_zip(std::string_view reason) {
  fail(ErrorCode::Damaged,
       "the zip of vocabularies and labels behind the model is damaged ({}); copy the file again, or pack "
       "them anew with `textlite metadata`",
       reason);
}

Bytes zip_range(const Bytes& file, uint64_t offset, size_t length) {
  if (offset > file.size() || length > file.size() - offset) fail_zip("it points past its end");
  return file.slice(static_cast<size_t>(offset), length);
}

Bytes zip_record(const Bytes& file, uint64_t offset, size_t length, uint32_t mark) {
  Bytes record = zip_range(file, offset, length);
  if (load_element<uint32_t>(record.data()) != mark) fail_zip("a record is not where it should be");
  return record;
}

/// The end record's comment must reach exactly to the end, since weights may hold its mark by chance.
std::optional<size_t> find_end_record(const Bytes& file) {
  for (size_t comment = 0; comment <= kLongestZipComment && comment + zip::kEndSize <= file.size();
       ++comment) {
    const size_t start = file.size() - comment - zip::kEndSize;
    if (load_element<uint32_t>(file.data() + start) == zip::kEndMark &&
        load_element<uint16_t>(file.data() + start + 20) == comment) {
      return start;
    }
  }
  return std::nullopt;
}

/// `origin` is the place from which the zip counts its offsets.
Bytes read_zip_entry(const Bytes& file, size_t origin, const Bytes& directory_record, std::string_view name) {
  if (load_element<uint16_t>(directory_record.data() + 10) != 0) {
    fail(ErrorCode::Unsupported,
         "the packed file {} is compressed, which MediaPipe refuses too; pack it anew with `textlite "
         "metadata`",
         name);
  }
  const uint64_t start = uint64_t{origin} + load_element<uint32_t>(directory_record.data() + 42);
  const Bytes header = zip_record(file, start, zip::kEntrySize, zip::kEntryMark);
  const size_t name_and_extra =
      load_element<uint16_t>(header.data() + 26) + load_element<uint16_t>(header.data() + 28);
  return zip_range(file, start + zip::kEntrySize + name_and_extra,
                   load_element<uint32_t>(directory_record.data() + 24));
}

}  // namespace

uint32_t zip::checksum(std::span<const uint8_t> bytes) {
  uint32_t crc = ~0U;
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
    const uint64_t word = load_element<uint64_t>(bytes.data()) ^ crc;
    crc = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) crc ^= kCrcTables[7 - i][(word >> (8 * i)) & 0xFF];
  }
  for (const uint8_t byte : bytes) crc = (crc >> 8) ^ kCrcTables[0][(crc ^ byte) & 0xFF];
  return ~crc;
}

std::vector<NamedBytes> read_stored_zip(const Bytes& file) {
  const std::optional<size_t> end = find_end_record(file);
  if (!end) return {};
  const size_t count = load_element<uint16_t>(file.data() + *end + 10);
  const size_t directory_size = load_element<uint32_t>(file.data() + *end + 12);
  const size_t directory_offset = load_element<uint32_t>(file.data() + *end + 16);
  if (directory_size > *end || directory_offset > *end - directory_size) fail_zip("its directory is lost");

  // Offsets count from the start of the file or of the zip. The directory's own offset tells which.
  size_t position = *end - directory_size;
  const size_t origin = position - directory_offset;
  size_t total_size = 0;
  std::vector<NamedBytes> entries;
  while (entries.size() < count) {
    const Bytes record = zip_record(file, position, zip::kDirectorySize, zip::kDirectoryMark);
    const Bytes name =
        zip_range(file, position + zip::kDirectorySize, load_element<uint16_t>(record.data() + 28));
    const Bytes contents = read_zip_entry(file, origin, record, name.text());
    total_size += contents.size();
    if (total_size > file.size()) fail_zip("its entries overlap");
    if (zip::checksum(contents.view()) != load_element<uint32_t>(record.data() + 16)) {
      fail_zip(fmt::format("{} fails its checksum", name.text()));
    }
    entries.push_back({std::string(name.text()), contents});
    position += zip::kDirectorySize + name.size() + load_element<uint16_t>(record.data() + 30) +
                load_element<uint16_t>(record.data() + 32);
  }
  return entries;
}

}  // namespace textlite
