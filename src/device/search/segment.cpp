#include "device/search/segment.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "device/tasks/text_spans.h"

namespace textlite::search {
namespace {

/// Up to here a checksum takes about two milliseconds.
constexpr size_t kAlwaysVerifiedBytes = size_t{8} << 20;

IndexTrailer read_trailer(std::string_view file) {
  if (!file.starts_with(kIndexMagic))
    fail(ErrorCode::Damaged, "this is not a textlite index; `textlite index` makes one");
  if (file.size() > kIndexMagic.size() && static_cast<uint8_t>(file[kIndexMagic.size()]) > kIndexVersion)
    fail(ErrorCode::Unsupported, "the index is from a newer textlite; upgrade textlite here too");
  if (file.size() < kIndexHeaderBytes + sizeof(IndexTrailer)) fail_as_damaged_index("it is cut short");
  IndexTrailer trailer{};
  const size_t body_end = file.size() - sizeof trailer;
  std::memcpy(&trailer, file.data() + body_end, sizeof trailer);
  const auto aligned = [](uint64_t end) { return end + -end % kSectionAlignment; };
  uint64_t next = kIndexHeaderBytes;
  for (const IndexTrailer::Extent& extent : trailer.sections) {
    if (extent.offset != next || next > body_end || extent.size > body_end - next)
      fail_as_damaged_index("it is cut short, or its parts overlap");
    next = aligned(next + extent.size);
  }
  if (next != body_end) fail_as_damaged_index("its size is wrong");
  return trailer;
}

/// The first number below `count` for which `is_before` is false.
size_t first_not_before(size_t count, FunctionRef<bool(size_t)> is_before) {
  size_t low = 0;
  while (low < count) {
    const size_t middle = low + (count - low) / 2;
    is_before(middle) ? low = middle + 1 : count = middle;
  }
  return low;
}

/// Turns `term` from the one before into the next of the block, and returns that one's postings.
std::string_view take_term(std::string_view& block, std::string& term) {
  const uint64_t shared = take_varint(block);
  if (shared > term.size()) fail_as_damaged_index("a term has no start");
  term.resize(static_cast<size_t>(shared));
  term += take_bytes(block, take_varint(block));
  return take_bytes(block, take_varint(block));
}

}  // namespace

std::string_view Segment::section(IndexSection which) const {
  const IndexTrailer::Extent& extent = trailer_.sections[static_cast<size_t>(which)];
  return file_.text().substr(static_cast<size_t>(extent.offset), static_cast<size_t>(extent.size));
}

template <typename T>
std::span<const T> Segment::table(IndexSection which) const {
  const std::string_view bytes = section(which);
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

Segment::Segment(const Bytes& file)
    : file_(file.aligned(sizeof(uint32_t))),
      trailer_(read_trailer(file_.text())),
      vectors_(table<int8_t>(IndexSection::Vectors).data()),
      first_passages_(table<uint32_t>(IndexSection::FirstPassages)),
      id_order_(table<uint32_t>(IndexSection::IdOrder)),
      scales_(table<float>(IndexSection::Scales)),
      passage_ends_(table<uint32_t>(IndexSection::PassageEnds)),
      passage_lengths_(table<uint16_t>(IndexSection::PassageLengths)) {
  const std::span<const float> centre = table<float>(IndexSection::Centre);
  const uint64_t documents = id_order_.size();
  const uint64_t passages = scales_.size();
  if (passages > kMaxPassages || centre.empty() || centre.size() > kMaxDimensions ||
      section(IndexSection::Vectors).size() != passages * centre.size() || passage_ends_.size() != passages ||
      passage_lengths_.size() != passages || first_passages_.size() != documents + 1 ||
      section(IndexSection::RecordOffsets).size() != (documents + 1) * sizeof(uint64_t) ||
      section(IndexSection::TermBlocks).size() < sizeof(uint64_t)) {
    fail_as_damaged_index("its tables differ in length");
  }
  if (first_passages_.front() != 0 || first_passages_.back() != passages ||
      std::ranges::adjacent_find(first_passages_, std::greater_equal()) != first_passages_.end()) {
    fail_as_damaged_index("its passages are out of order");
  }
  constexpr float kFarthestCentre = 1e10F;
  if (!std::ranges::all_of(centre, [](float value) { return std::abs(value) < kFarthestCentre; }))
    fail_as_damaged_index("its vectors' centre is out of range");
  if ((trailer_.chosen_language >= kLanguageCount && trailer_.chosen_language != kAnyLanguage) ||
      trailer_.usual_language >= kLanguageCount || trailer_.languages >> kLanguageCount != 0) {
    fail_as_damaged_index("it names an unknown language");
  }
  settings_ = {.model_name = std::string(section(IndexSection::ModelName)),
               .model_fingerprint = trailer_.model_fingerprint,
               .query_prompt = std::string(section(IndexSection::QueryPrompt)),
               .document_prompt = std::string(section(IndexSection::DocumentPrompt)),
               .language = static_cast<StemLanguage>(trailer_.chosen_language),
               .passage_tokens = trailer_.passage_tokens,
               .centre = {centre.begin(), centre.end()}};
}

Segment Segment::open(const Bytes& file, const Model& model, std::string_view model_file_name) {
  Segment segment(file);
  if (file.size() <= kAlwaysVerifiedBytes) segment.verify_checksum();
  check_same_model(segment.settings(), model, model_file_name);
  return segment;
}

void Segment::verify_checksum() const {
  if (checksum_of(file_.text().substr(0, file_.size() - sizeof trailer_.checksum)) != trailer_.checksum)
    fail_as_damaged_index("its checksum is wrong");
}

std::string_view Segment::piece(IndexSection which, IndexSection offsets, size_t number) const {
  std::array<uint64_t, 2> bounds{};
  std::memcpy(bounds.data(), section(offsets).data() + number * sizeof(uint64_t), sizeof bounds);
  std::string_view bytes = section(which);
  take_bytes(bytes, bounds[0]);
  return take_bytes(bytes, bounds[1] - bounds[0]);
}

SearchDocument Segment::document(uint32_t number, StemLanguage* language) const {
  if (number >= document_count()) fail_as_damaged_index("an id has no document");
  std::string_view record = piece(IndexSection::Records, IndexSection::RecordOffsets, number);
  const uint64_t own_language = take_varint(record);
  const std::string_view id = take_bytes(record, take_varint(record));
  const std::string_view title = take_bytes(record, take_varint(record));
  if (own_language >= kLanguageCount || record.size() > kMaxTextBytes)
    fail_as_damaged_index("a document's record is wrong");
  if (language != nullptr) *language = static_cast<StemLanguage>(own_language);
  return {id, title, record};
}

std::optional<uint32_t> Segment::find(std::string_view id) const {
  const uint64_t hash = hash_bytes(id);
  const auto id_at = [&](size_t place) { return document(id_order_[place]).id; };
  size_t place = first_not_before(id_order_.size(), [&](size_t at) { return hash_bytes(id_at(at)) < hash; });
  for (; place < id_order_.size() && hash_bytes(id_at(place)) == hash; ++place) {
    if (id_at(place) == id) return id_order_[place];
  }
  return std::nullopt;
}

TextSpan Segment::span_of(uint32_t document_number, uint32_t passage, std::string_view text) const {
  const TextSpan span{passage == first_passages_[document_number] ? 0 : passage_ends_[passage - 1],
                      passage_ends_[passage]};
  if (span.begin > span.end || span.end > text.size())
    fail_as_damaged_index("a passage lies outside its text");
  return trim_span(text, span);
}

std::string_view Segment::postings_of(std::string_view term) const {
  const size_t blocks = section(IndexSection::TermBlocks).size() / sizeof(uint64_t) - 1;
  const auto block_at = [&](size_t number) {
    return piece(IndexSection::Terms, IndexSection::TermBlocks, number);
  };
  const size_t after = first_not_before(blocks, [&](size_t number) {
    std::string_view block = block_at(number);
    std::string first;
    take_term(block, first);
    return first <= term;
  });
  if (after == 0) return {};
  std::string found;
  for (std::string_view block = block_at(after - 1); !block.empty();) {
    if (const std::string_view postings = take_term(block, found); found == term) return postings;
  }
  return {};
}

void Segment::find_occurrences(std::string_view term, std::vector<Occurrence>& found) const {
  uint64_t next = 0;
  for (std::string_view postings = postings_of(term); !postings.empty();) {
    const uint64_t code = take_varint(postings);
    const uint64_t passage = next + (code >> 1);
    const uint64_t count = (code & 1) != 0 ? take_varint(postings) : 1;
    if (passage >= passage_count() || count == 0 || count > UINT32_MAX)
      fail_as_damaged_index("a term names no passage");
    found.push_back({static_cast<uint32_t>(passage), static_cast<uint32_t>(count)});
    next = passage + 1;
  }
}

}  // namespace textlite::search
