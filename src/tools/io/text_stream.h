#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tools/io/file_system.h"
#include "tools/io/transcoder.h"

namespace textlite::io {

/// A file or standard input, unpacked if it is gzip and converted to UTF-8, a piece at a time. What cannot be
/// converted comes out as invalid UTF-8, so the reader that counts the lines can say where it is.
class TextStream {
 public:
  /// `content`, if given, is read in place of the file, and must outlive the stream.
  TextStream(const std::string& path, const std::string& encoding, const std::string* content = nullptr);

  /// Appends the next piece, which may be empty. False at the end.
  bool read(std::string& text);
  /// Lets a text that has grown long take the whole file without moving, which would hold it twice.
  void make_room(std::string& text) const;
  /// True if `read` returns at once.
  bool is_ready() const;

  const std::string& name() const { return name_; }
  [[noreturn]] void fail_to_decode(std::string_view place) const;

 private:
  class Gunzip;

  bool read_stored(std::string& bytes);
  bool read_unpacked(std::string& bytes);
  void recognize(std::string_view opening);
  void convert_from(const std::string& encoding);

  std::string name_;
  std::string encoding_ = "UTF-8";
  std::optional<std::string_view> content_;
  std::unique_ptr<InputFile> file_;
  std::shared_ptr<Gunzip> gunzip_;
  Transcoder converter_;
  std::string unconverted_;
  bool has_started_ = false;
};

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
/// For a line, and for a file that is one text.
inline constexpr size_t kMaxTextBytes = size_t{256} << 20;

/// A whole file as one text. Its line ends stay as they are, so offsets into it hold for the file.
std::string read_text_file(const std::string& path, const std::string& encoding);

}  // namespace textlite::io
