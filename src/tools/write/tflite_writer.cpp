#include "tools/write/tflite_writer.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/tflite/stored_zip.h"
#include "tools/write/model_tables.h"

namespace textlite {
namespace {

constexpr size_t kLargestInlineFile = (size_t{1} << 31) - 2;
constexpr size_t kLargestZip = size_t{1} << 30;
constexpr size_t kWriteChunk = size_t{4} << 20;

constexpr uint16_t kZipVersion = 10;
constexpr uint16_t kZipNamesAreUtf8 = 1 << 11;
constexpr uint16_t kZipFirstDay = (1 << 5) | 1;  // 1 January 1980, so that the bytes never vary

/// Appends each number in little-endian order, at the width of its type.
template <typename... Numbers>
void append_numbers(std::string& bytes, Numbers... numbers) {
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof(numbers)), ...);
}

/// The fields that an entry's header and its record in the directory have in common.
std::string zip_entry_fields(const NamedBytes& entry) {
  const auto size = static_cast<uint32_t>(entry.bytes.size());
  std::string fields;
  append_numbers(fields, kZipVersion, kZipNamesAreUtf8, /*method=*/uint16_t{0}, /*time=*/uint16_t{0},
                 kZipFirstDay, zip::checksum(entry.bytes.view()), /*packed size=*/size, size,
                 static_cast<uint16_t>(entry.name.size()), /*extra size=*/uint16_t{0});
  return fields;
}

void check_zip_limits(const std::vector<NamedBytes>& entries) {
  size_t total = 0;
  bool names_fit = entries.size() < UINT16_MAX;
  for (const NamedBytes& entry : entries) {
    total += entry.bytes.size() + entry.name.size();
    names_fit &= entry.name.size() <= UINT16_MAX;
  }
  if (total > kLargestZip || !names_fit) {
    fail(ErrorCode::TooLarge, "a model can pack at most 1 GiB, in fewer than 65535 files");
  }
}

void append_zip(const std::vector<NamedBytes>& entries, FilePieces& file) {
  if (entries.empty()) return;
  check_zip_limits(entries);
  // Offsets count from the start of the file wherever they fit 32 bits, and else from the start of the zip.
  const size_t origin = file.size > kLargestInlineFile ? file.size : 0;
  std::string directory;
  for (const NamedBytes& entry : entries) {
    const std::string fields = zip_entry_fields(entry);
    append_numbers(directory, zip::kDirectoryMark, kZipVersion);
    directory += fields;
    append_numbers(directory, /*comment size=*/uint16_t{0}, /*disk=*/uint16_t{0}, /*is text=*/uint16_t{0},
                   /*permissions=*/uint32_t{0}, static_cast<uint32_t>(file.size - origin));
    directory += entry.name;

    std::string header;
    append_numbers(header, zip::kEntryMark);
    file.append(Bytes::copy(header.append(fields).append(entry.name)));
    file.append(entry.bytes);
  }
  const auto count = static_cast<uint16_t>(entries.size());
  append_numbers(directory, zip::kEndMark, /*disks=*/uint32_t{0}, count, count,
                 static_cast<uint32_t>(directory.size()), static_cast<uint32_t>(file.size - origin),
                 /*comment size=*/uint16_t{0});
  file.append(Bytes::copy(directory));
}

FilePieces lay_out_file(const ModelFile& model, ConstantPlacement placement = ConstantPlacement::Inline) {
  FilePieces file = lay_out_model(model, placement);
  append_zip(model.packed_files, file);
  const bool fits = placement == ConstantPlacement::Behind || file.size <= kLargestInlineFile;
  return fits ? file : lay_out_file(model, ConstantPlacement::Behind);
}

}  // namespace

void write_tflite(const ModelFile& model, OutputFile& file) {
  for (const Bytes& piece : lay_out_file(model).pieces) {
    for (size_t done = 0; done < piece.size(); done += kWriteChunk) {
      const Bytes chunk = piece.slice(done, std::min(kWriteChunk, piece.size() - done));
      file.write(chunk.view());
      chunk.release_pages();
    }
  }
}

Bytes tflite_bytes(const ModelFile& model) {
  const FilePieces file = lay_out_file(model);
  std::vector<uint8_t> bytes;
  bytes.reserve(file.size);
  for (const Bytes& piece : file.pieces) bytes.insert(bytes.end(), piece.view().begin(), piece.view().end());
  return Bytes::own(std::move(bytes));
}

size_t tflite_size(const ModelFile& model) { return lay_out_file(model).size; }

}  // namespace textlite
