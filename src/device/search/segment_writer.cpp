#include "device/search/segment_writer.h"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <utility>

namespace textlite::search {

SegmentWriter::SegmentWriter(const IndexSettings& settings, ByteSink& output, ByteSink& scratch)
    : settings_(settings), output_(output), scratch_(scratch) {
  std::string header = std::string(kIndexMagic) + static_cast<char>(kIndexVersion);
  header.resize(kIndexHeaderBytes);
  write(header);
}

void SegmentWriter::write(std::string_view bytes) {
  size_ += bytes.size();
  while (!bytes.empty()) {
    block_ += take_bytes(bytes, std::min(bytes.size(), kChecksumBlockBytes - block_.size()));
    if (block_.size() < kChecksumBlockBytes) return;
    trailer_.checksum = hash_bytes(block_, trailer_.checksum);
    output_.write(block_);
    block_.clear();
  }
}

void SegmentWriter::end_section(IndexSection section) {
  trailer_.sections[static_cast<size_t>(section)] = {section_start_, size_ - section_start_};
  write(std::string(-size_ % kSectionAlignment, '\0'));
  section_start_ = size_;
}

template <typename Values>
void SegmentWriter::write_section(IndexSection section, const Values& values) {
  for (const auto& value : values) write(bytes_of_values(&value, 1));
  end_section(section);
}

void SegmentWriter::Postings::close() {
  if (open.count == 0) return;
  append_varint(bytes, uint64_t{open.passage - next} << 1 | (open.count > 1 ? 1 : 0));
  if (open.count > 1) append_varint(bytes, open.count);
  next = open.passage + 1;
  open.count = 0;
}

size_t SegmentWriter::add_keywords(std::string_view text, StemLanguage language) {
  const auto passage = static_cast<uint32_t>(passage_count());
  const auto count = [&](const std::string& term) {
    Postings& postings = postings_[term];
    if (postings.open.passage != passage) postings.close();
    postings.open = {passage, postings.open.count + 1};
  };
  size_t words = 0;
  for_each_keyword(text, [&](const Keyword& word) {
    const KeywordTerms& terms = terms_.terms_of(word, language);
    count(terms.term);
    if (!terms.unaccented.empty()) count(terms.unaccented);
    words += !word.is_joined;
  });
  return words;
}

void SegmentWriter::add(const EmbeddedDocument& embedded) {
  // The title counts in every passage, as it does for the model. An endless one must not fill the index.
  constexpr size_t kMostRepeatedTitleBytes = 256;
  const auto& [id, title, text] = embedded.document;
  check_passage_count(uint64_t{passage_count()} + embedded.scales.size());

  const size_t waiting = records_.size();
  append_varint(records_, embedded.language);
  for (const std::string_view field : {id, title}) {
    append_varint(records_, field.size());
    records_ += field;
  }
  records_ += text;
  record_offsets_.push_back(record_offsets_.back() + (records_.size() - waiting));
  if (records_.size() >= kChecksumBlockBytes) scratch_.write(std::exchange(records_, {}));
  ids_.push_back(hash_bytes(id));
  ++documents_by_language_[embedded.language];

  write(bytes_of_values(embedded.vectors, embedded.scales.size() * settings_.centre.size()));
  for (size_t index = 0, begin = 0; index < embedded.scales.size(); ++index) {
    const uint32_t end = embedded.passage_ends[index];
    if (end < begin || end > text.size()) fail_as_damaged_index("a passage lies outside its text");
    size_t words =
        add_keywords(index == 0 ? title : title.substr(0, kMostRepeatedTitleBytes), embedded.language);
    words += add_keywords(text.substr(begin, end - begin), embedded.language);
    passage_lengths_.push_back(static_cast<uint16_t>(std::min<size_t>(words, UINT16_MAX)));
    trailer_.total_words += passage_lengths_.back();
    passage_ends_.push_back(end);
    scales_.push_back(embedded.scales[index]);
    begin = end;
  }
  first_passages_.push_back(static_cast<uint32_t>(passage_count()));
}

void SegmentWriter::copy(const Segment& segment, uint32_t document) {
  const uint32_t first = segment.first_passages()[document];
  const uint32_t count = segment.first_passages()[document + 1] - first;
  StemLanguage language = kNoStemming;
  const SearchDocument stored = segment.document(document, &language);
  add({stored, language, segment.passage_ends().subspan(first, count), segment.scales().subspan(first, count),
       segment.vector(first)});
}

void SegmentWriter::write_terms() {
  std::vector<decltype(postings_)::value_type*> sorted;
  sorted.reserve(postings_.size());
  for (auto& entry : postings_) sorted.push_back(&entry);
  std::sort(sorted.begin(), sorted.end(),
            [](const auto* left, const auto* right) { return left->first < right->first; });

  std::deque<uint64_t> blocks;
  std::string_view before;
  for (size_t index = 0; index < sorted.size(); ++index) {
    auto& [term, postings] = *sorted[index];
    if (index % kTermsInBlock == 0) {
      blocks.push_back(size_ - section_start_);
      before = {};
    }
    const size_t shared = std::ranges::mismatch(before, term).in1 - before.begin();
    postings.close();
    std::string head;
    append_varint(head, shared);
    append_varint(head, term.size() - shared);
    head.append(term, shared);
    append_varint(head, postings.bytes.size());
    write(head);
    write(postings.bytes);
    before = term;
  }
  blocks.push_back(size_ - section_start_);
  end_section(IndexSection::Terms);
  write_section(IndexSection::TermBlocks, blocks);
}

void SegmentWriter::finish() {
  end_section(IndexSection::Vectors);
  scratch_.write(std::exchange(records_, {}));
  const Bytes records = scratch_.contents();
  constexpr size_t kBytesAtOnce = 1 << 20;
  for (size_t start = 0; start < records.size(); start += kBytesAtOnce) {
    const Bytes part = records.slice(start, std::min(kBytesAtOnce, records.size() - start));
    write(part.text());
    part.release_pages();
  }
  end_section(IndexSection::Records);
  write_section(IndexSection::RecordOffsets, record_offsets_);
  write_section(IndexSection::FirstPassages, first_passages_);

  std::vector<uint32_t> id_order(ids_.size());
  std::iota(id_order.begin(), id_order.end(), 0);
  std::sort(id_order.begin(), id_order.end(), [&](uint32_t left, uint32_t right) {
    return ids_[left] != ids_[right] ? ids_[left] < ids_[right] : left < right;
  });
  write_section(IndexSection::IdOrder, id_order);
  write_section(IndexSection::Scales, scales_);
  write_section(IndexSection::PassageEnds, passage_ends_);
  write_section(IndexSection::PassageLengths, passage_lengths_);
  write_terms();
  write_section(IndexSection::Centre, settings_.centre);
  write_section(IndexSection::ModelName, settings_.model_name);
  write_section(IndexSection::QueryPrompt, settings_.query_prompt);
  write_section(IndexSection::DocumentPrompt, settings_.document_prompt);

  trailer_.model_fingerprint = settings_.model_fingerprint;
  trailer_.passage_tokens = settings_.passage_tokens;
  trailer_.analysis = analysis_version();
  trailer_.chosen_language = settings_.language;
  trailer_.usual_language = kEnglish;
  for (StemLanguage language = 0; language < kLanguageCount; ++language) {
    const uint32_t count = documents_by_language_[language];
    if (count > 0) trailer_.languages |= LanguageSet{1} << language;
    if (count > documents_by_language_[trailer_.usual_language]) trailer_.usual_language = language;
  }
  write(bytes_of_values(&trailer_, 1).substr(0, offsetof(IndexTrailer, checksum)));
  const uint64_t checksum = block_.empty() ? trailer_.checksum : hash_bytes(block_, trailer_.checksum);
  output_.write(block_.append(bytes_of_values(&checksum, 1)));
}

}  // namespace textlite::search
