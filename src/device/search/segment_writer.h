#pragma once

#include <deque>
#include <string>
#include <unordered_map>

#include "device/base/output_file.h"
#include "device/search/segment.h"
#include "device/search/terms.h"

namespace textlite::search {

class ByteSink {
 public:
  virtual ~ByteSink() = default;
  virtual void write(std::string_view bytes) = 0;
  /// All that was written. Nothing is written after this.
  virtual Bytes contents() = 0;
};

class MemorySink final : public ByteSink {
 public:
  void write(std::string_view bytes) override { bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()); }
  Bytes contents() override {
    bytes_.shrink_to_fit();
    return Bytes::own(std::move(bytes_));
  }

 private:
  std::vector<char> bytes_;
};

/// Without `file.commit()` it leaves no trace.
class FileSink final : public ByteSink {
 public:
  explicit FileSink(const std::string& path) : file(path) {}
  void write(std::string_view bytes) override { file.write(bytes); }
  Bytes contents() override { return file.read_back(); }

  OutputFile file;
};

/// A document as it is stored. Each list has an entry for every passage.
struct EmbeddedDocument {
  SearchDocument document;
  StemLanguage language;
  std::span<const uint32_t> passage_ends;
  std::span<const float> scales;
  const int8_t* vectors;
};

/// Writes an index file in one pass. Vectors go straight to `output`, and texts wait in `scratch`, so it
/// keeps only the keywords and a few numbers for each passage.
class SegmentWriter {
 public:
  /// All three must outlive it.
  SegmentWriter(const IndexSettings& settings, ByteSink& output, ByteSink& scratch);

  const IndexSettings& settings() const { return settings_; }
  size_t document_count() const { return ids_.size(); }
  size_t passage_count() const { return scales_.size(); }

  /// The caller sees to it that no id comes twice.
  void add(const EmbeddedDocument& embedded);
  void copy(const Segment& segment, uint32_t document);
  void finish();

 private:
  struct Postings {
    std::string bytes;
    /// The first passage that the next entry may name.
    uint32_t next = 0;
    /// The entry that is still being counted.
    Occurrence open{};

    void close();
  };

  size_t add_keywords(std::string_view text, StemLanguage language);
  void write(std::string_view bytes);
  void end_section(IndexSection section);
  template <typename Values>
  void write_section(IndexSection section, const Values& values);
  void write_terms();

  const IndexSettings& settings_;
  ByteSink& output_;
  ByteSink& scratch_;
  std::string block_;
  std::string records_;
  uint64_t size_ = 0;
  uint64_t section_start_ = kIndexHeaderBytes;
  IndexTrailer trailer_{};

  // A deque never holds its values twice while it grows.
  std::deque<uint64_t> record_offsets_{0};
  std::deque<uint32_t> first_passages_{0};
  std::deque<float> scales_;
  std::deque<uint32_t> passage_ends_;
  std::deque<uint16_t> passage_lengths_;
  /// The hash of each document's id.
  std::deque<uint64_t> ids_;
  LanguageCounts documents_by_language_{};

  TermMaker terms_;
  std::unordered_map<std::string, Postings> postings_;
};

}  // namespace textlite::search
