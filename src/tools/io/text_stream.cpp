#include "tools/io/text_stream.h"

#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <new>
#include <utility>

#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::io {
namespace {

using namespace std::string_view_literals;

constexpr size_t kChunkBytes = 1 << 16;
/// Text packs to about a quarter. Past the free bytes, a file that grows more than this is taken for a bomb.
constexpr uint64_t kMaxGzipRatio = 100;
constexpr uint64_t kFreeGzipBytes = 64 << 20;

/// A file that is no text, whatever it is named.
struct ForeignFormat {
  std::string_view magic;
  const char* name;
  const char* cure;
  size_t offset = 0;
};

constexpr const char* kUnpack = "unpack it first";
constexpr ForeignFormat kForeignFormats[] = {
    {"PK\x03\x04", "a workbook such as .xlsx, or a ZIP archive", "save it as CSV, or unpack it"},
    {"\xD0\xCF\x11\xE0", "an Office file such as .xls", "save it as CSV"},
    {"PAR1\x15", "a Parquet file", "save it as CSV, or give Python a DataFrame"},
    {"ARROW1\0"sv, "an Arrow file", "save it as CSV, or give Python a DataFrame"},
    {"SQLite format 3\0"sv, "an SQLite database", "export the table as CSV"},
    {"%PDF-1.", "a PDF file", "save it as plain text"},
    {"{\\rtf1", "an RTF file", "save it as plain text"},
    {"\x89PNG", "a picture", "give a file of text"},
    {"\xFF\xD8\xFF", "a picture", "give a file of text"},
    {"version https://git-lfs", "a Git LFS pointer", "fetch the file itself with `git lfs pull`"},
    {"1AY&SY", "a bzip2 file", kUnpack, 4},
    {"\xFD\x37zXZ", "an xz file", kUnpack},
    {"\x28\xB5\x2F\xFD", "a Zstandard file", kUnpack},
    {"ustar\0"sv, "a tar archive", kUnpack, 257},
    {"ustar  \0"sv, "a tar archive", kUnpack, 257}};

}  // namespace

/// zlib's `gzread` would wait for a pipe to fill its buffer, so this drives `inflate`.
class TextStream::Gunzip {
 public:
  Gunzip() {
    constexpr int kGzipWindow = MAX_WBITS + 16;
    if (inflateInit2(&stream_, kGzipWindow) != Z_OK) throw std::bad_alloc();
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { inflateEnd(&stream_); }

  bool needs_input() const { return packed.empty() && !may_hold_output_; }

  /// False at the end of the last member.
  bool unpack(std::string& bytes, bool has_input) {
    if (!has_input && is_between_members_) return false;
    if (!has_input) fail(ErrorCode::BadInput, "the gzip file is cut short; copy or download it again");
    const size_t kept = bytes.size();
    bytes.resize(kept + kChunkBytes);
    stream_.next_in = reinterpret_cast<Bytef*>(packed.data());
    stream_.avail_in = static_cast<uInt>(packed.size());
    stream_.next_out = reinterpret_cast<Bytef*>(bytes.data() + kept);
    stream_.avail_out = kChunkBytes;
    const int status = inflate(&stream_, Z_SYNC_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      fail(ErrorCode::BadInput, "the gzip file is damaged; copy or download it again");
    }
    packed_bytes_ += packed.size() - stream_.avail_in;
    unpacked_bytes_ += kChunkBytes - stream_.avail_out;
    packed.erase(0, packed.size() - stream_.avail_in);
    bytes.resize(bytes.size() - stream_.avail_out);
    is_between_members_ = status == Z_STREAM_END;
    may_hold_output_ = !is_between_members_ && stream_.avail_out == 0;
    if (is_between_members_) inflateReset(&stream_);
    if (unpacked_bytes_ > kFreeGzipBytes + kMaxGzipRatio * packed_bytes_) {
      fail(ErrorCode::TooLarge,
           "the gzip file unpacks past the limit of {} MiB plus {} times its size; if you trust it, {}",
           kFreeGzipBytes >> 20, kMaxGzipRatio, kUnpack);
    }
    return true;
  }

  std::string packed;

 private:
  z_stream stream_{};
  uint64_t packed_bytes_ = 0;
  uint64_t unpacked_bytes_ = 0;
  bool is_between_members_ = false;
  bool may_hold_output_ = false;
};

TextStream::TextStream(const std::string& path, const std::string& encoding, const std::string* content)
    : name_(path == "-" ? "standard input" : path) {
  if (content) {
    content_ = *content;
    return;
  }
  if (!encoding.empty()) convert_from(encoding);
  file_ = InputFile::open(path, name_);
}

bool TextStream::read(std::string& text) {
  bool has_more = read_unpacked(unconverted_);
  if (!std::exchange(has_started_, true)) {
    if (unconverted_ == "\x1F") has_more = read_stored(unconverted_);
    if (unconverted_.starts_with("\x1F\x8B")) {
      gunzip_ = std::make_shared<Gunzip>();
      gunzip_->packed = std::exchange(unconverted_, {});
      while (has_more && unconverted_.empty()) has_more = read_unpacked(unconverted_);
    }
    recognize(unconverted_);
  }
  if (converter_) {
    converter_(unconverted_, text);
    if (!has_more && !unconverted_.empty()) text += '\xFF';
  } else {
    text += unconverted_;
    unconverted_.clear();
  }
  return has_more;
}

void TextStream::make_room(std::string& text) const {
  constexpr size_t kLongText = 1 << 20;
  if (text.size() < kLongText || !file_) return;
  text.reserve(std::min<uint64_t>(file_->size(), kMaxTextBytes + kChunkBytes));
}

bool TextStream::is_ready() const {
  if (content_ || (gunzip_ && !gunzip_->needs_input())) return true;
  return file_->is_ready();
}

void TextStream::fail_to_decode(std::string_view place) const {
  fail(ErrorCode::BadInput,
       "{}: this is not {} text; save the file as UTF-8, or name its encoding with --encoding (Excel on "
       "Windows often writes --encoding cp1252)",
       place, encoding_);
}

bool TextStream::read_stored(std::string& bytes) {
  const size_t kept = bytes.size();
  if (content_) {
    bytes += content_->substr(0, kChunkBytes);
    content_->remove_prefix(bytes.size() - kept);
    return bytes.size() > kept;
  }
  bytes.resize(kept + kChunkBytes);
  const size_t count = file_->read({bytes.data() + kept, kChunkBytes});
  bytes.resize(kept + count);
  return count > 0;
}

bool TextStream::read_unpacked(std::string& bytes) {
  if (!gunzip_) return read_stored(bytes);
  const bool has_input = !gunzip_->needs_input() || read_stored(gunzip_->packed);
  return in_context(name_, [&] { return gunzip_->unpack(bytes, has_input); });
}

void TextStream::recognize(std::string_view opening) {
  for (const auto& [magic, format, cure, offset] : kForeignFormats) {
    if (opening.size() >= offset && opening.substr(offset).starts_with(magic)) {
      fail(ErrorCode::Unsupported, "{} is {}; {}", name_, format, cure);
    }
  }
  if (!converter_ && (opening.starts_with("\xFF\xFE") || opening.starts_with("\xFE\xFF")))
    convert_from("UTF-16");
}

void TextStream::convert_from(const std::string& encoding) {
  converter_ = transcoder_from(encoding);
  encoding_ = encoding;
}

std::string read_text_file(const std::string& path, const std::string& encoding) {
  TextStream stream(path, encoding);
  std::string text;
  while (stream.read(text)) {
    stream.make_room(text);
    if (text.size() > kMaxTextBytes) {
      fail(ErrorCode::TooLarge, "{}: longer than {} MiB; split it", stream.name(), kMaxTextBytes >> 20);
    }
  }
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  text.erase(text.find_last_not_of(" \t\r\n\0"sv) + 1);
  if (utf8::find_invalid(text) != std::string::npos || text.find('\0') != std::string::npos) {
    stream.fail_to_decode(stream.name());
  }
  return text;
}

}  // namespace textlite::io
