#pragma once

#include <iconv.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace textlite::io {

/// A file or standard input, unpacked if it is gzip and converted to UTF-8, a piece at a time. What cannot be
/// converted comes out as invalid UTF-8, so the reader that counts the lines can say where it is.
class TextStream {
 public:
  /// `content`, if given, is read in place of the file, and must outlive the stream.
  TextStream(const std::string& path, const std::string& encoding, const std::string* content = nullptr);
  TextStream(const TextStream&) = delete;
  TextStream& operator=(const TextStream&) = delete;
  ~TextStream();

  /// Appends the next piece, which may be empty. False at the end.
  bool read(std::string& text);
  /// True if `read` returns at once.
  bool is_ready() const;

  const std::string& name() const { return name_; }
  [[noreturn]] void fail_to_decode(std::string_view place) const;

 private:
  class Gunzip;

  bool read_stored(std::string& bytes);
  bool read_unpacked(std::string& bytes);
  void recognize(std::string_view opening);
  void convert(std::string& text);

  std::string name_;
  std::string encoding_;
  std::optional<std::string_view> content_;
  int descriptor_ = -1;
  std::unique_ptr<Gunzip> gunzip_;
  iconv_t converter_ = nullptr;
  std::string unconverted_;
  bool has_started_ = false;
};

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
/// For a line, and for a file that is one text.
inline constexpr size_t kMaxTextBytes = size_t{256} << 20;

/// A whole file as one text. Its line ends stay as they are, so offsets into it hold for the file.
std::string read_text_file(const std::string& path, const std::string& encoding);

}  // namespace textlite::io
