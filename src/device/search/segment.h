#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "device/base/bytes.h"
#include "device/search/format.h"
#include "device/search/settings.h"

namespace textlite::search {

/// Borrowed UTF-8. The title is read with every passage of the text, and may be empty.
struct SearchDocument {
  std::string_view id;
  std::string_view title;
  std::string_view text;
};

/// How often a term stands in a passage.
struct Occurrence {
  uint32_t passage;
  uint32_t count;
};

/// The bytes of one index file, read in place. Immutable. Opening checks the tables that a scan relies on,
/// and all else is checked as it is read, so that opening costs next to nothing.
class Segment {
 public:
  explicit Segment(const Bytes& file);
  /// Also checks the model, and a small file's checksum.
  static Segment open(const Bytes& file, const Model& model, std::string_view model_file_name = {});

  /// Reads the whole file.
  void verify_checksum() const;

  const Bytes& file() const { return file_; }
  const IndexSettings& settings() const { return settings_; }
  const IndexTrailer& trailer() const { return trailer_; }

  uint32_t document_count() const { return static_cast<uint32_t>(id_order_.size()); }
  uint32_t passage_count() const { return static_cast<uint32_t>(scales_.size()); }

  /// Its bytes may not be UTF-8.
  SearchDocument document(uint32_t number, StemLanguage* language = nullptr) const;
  std::optional<uint32_t> find(std::string_view id) const;

  /// One for each document, which has at least one passage, and then the count of passages.
  std::span<const uint32_t> first_passages() const { return first_passages_; }
  std::span<const uint32_t> passage_ends() const { return passage_ends_; }
  /// In words, with those of the title.
  std::span<const uint16_t> passage_lengths() const { return passage_lengths_; }
  /// Where a passage of that document lies in its text, without the white space around it.
  TextSpan span_of(uint32_t document_number, uint32_t passage, std::string_view text) const;

  const int8_t* vector(uint32_t passage) const { return vectors_ + passage * settings_.centre.size(); }
  std::span<const float> scales() const { return scales_; }

  /// Appends them in the order of the passages.
  void find_occurrences(std::string_view term, std::vector<Occurrence>& found) const;

 private:
  std::string_view section(IndexSection which) const;
  template <typename T>
  std::span<const T> table(IndexSection which) const;
  /// Of a section that a table of 64-bit offsets divides.
  std::string_view piece(IndexSection which, IndexSection offsets, size_t number) const;
  std::string_view postings_of(std::string_view term) const;

  Bytes file_;
  IndexTrailer trailer_{};
  IndexSettings settings_;
  const int8_t* vectors_ = nullptr;
  std::span<const uint32_t> first_passages_;
  std::span<const uint32_t> id_order_;
  std::span<const float> scales_;
  std::span<const uint32_t> passage_ends_;
  std::span<const uint16_t> passage_lengths_;
};

}  // namespace textlite::search
