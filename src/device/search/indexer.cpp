#include "device/search/indexer.h"

#include <algorithm>
#include <utility>

#include "device/base/sizes.h"
#include "device/search/vectors.h"
#include "device/tasks/text_spans.h"

namespace textlite::search {
namespace {

constexpr size_t kPassagesAtOnce = 128;
constexpr size_t kMostWaitingBytes = 1 << 18;
constexpr size_t kMaxLabelBytes = 1 << 16;

uint64_t passage_hash(std::string_view title, std::string_view passage) {
  return hash_bytes(passage, hash_bytes(title));
}

}  // namespace

std::string fault_in(const SearchDocument& document) {
  const auto& [id, title, text] = document;
  if (text.size() > kMaxTextBytes) return fmt::format("it is longer than {} MiB", kMaxTextBytes >> 20);
  if (std::max(id.size(), title.size()) > kMaxLabelBytes)
    return fmt::format("its id or title is longer than {} KiB", kMaxLabelBytes >> 10);
  for (const std::string_view field : {id, title, text}) {
    if (utf8::find_invalid(field) != field.npos) return "its id, title or text is not UTF-8";
  }
  const auto is_blank = [](std::string_view field) {
    return tokenize::skip_whitespace(field, 0) == field.size();
  };
  if (is_blank(title) && is_blank(text)) return "it is empty";
  return is_blank(id) ? "it has no id" : "";
}

std::string_view Indexer::Waiting::passage(size_t index) const {
  return text_in(text, trim_span(text, {index == 0 ? 0 : cuts.ends[index - 1], cuts.ends[index]}));
}

Indexer::Indexer(Session& session, SegmentWriter& writer, Reporter& reporter, LanguageGuesser languages)
    : session_(session),
      writer_(writer),
      reporter_(reporter),
      settings_(writer.settings()),
      cutter_(session.model(), settings_),
      languages_(languages) {}

void Indexer::reuse(const Segment& segment, uint32_t document) {
  const SearchDocument stored = segment.document(document);
  const std::span<const uint32_t> firsts = segment.first_passages();
  for (uint32_t passage = firsts[document]; passage < firsts[document + 1]; ++passage) {
    const std::string_view text = text_in(stored.text, segment.span_of(document, passage, stored.text));
    known_.push_back({passage_hash(stored.title, text), &segment, document, passage});
  }
}

bool Indexer::copy_known_vector(Waiting& document, size_t passage) const {
  const std::string_view text = document.passage(passage);
  const uint64_t hash = passage_hash(document.title, text);
  const auto known = std::ranges::lower_bound(known_, hash, {}, &KnownPassage::hash);
  if (known == known_.end() || known->hash != hash) return false;
  const Segment& segment = *known->segment;
  const SearchDocument stored = segment.document(known->document);
  if (stored.title != document.title ||
      text_in(stored.text, segment.span_of(known->document, known->passage, stored.text)) != text) {
    return false;
  }
  const size_t dimensions = settings_.centre.size();
  std::copy_n(segment.vector(known->passage), dimensions, &document.vectors[passage * dimensions]);
  document.scales[passage] = segment.scales()[known->passage];
  return true;
}

void Indexer::add(const SearchDocument& document) {
  if (!std::exchange(has_started_, true)) std::ranges::sort(known_, {}, &KnownPassage::hash);
  Waiting& added = waiting_.emplace_back(Waiting{
      std::string(document.id), std::string(trim_white_space(document.title)), std::string(document.text)});
  added.cuts = cutter_.cut(added.title, added.text);
  const size_t count = added.cuts.ends.size();
  added.scales.resize(count);
  added.vectors.resize(checked_size(uint64_t{count} * settings_.centre.size()));
  for (size_t passage = 0; passage < count; ++passage) {
    if (known_.empty() || !copy_known_vector(added, passage)) unembedded_.push_back({&added, passage});
  }
  waiting_bytes_ +=
      sizeof added + added.id.size() + added.title.size() + added.text.size() + added.vectors.size();
  if (unembedded_.size() >= kPassagesAtOnce || waiting_bytes_ >= kMostWaitingBytes) flush();
}

void Indexer::embed(std::span<const Unembedded> passages) {
  std::vector<Example> examples;
  examples.reserve(passages.size());
  for (const auto& [document, passage] : passages) {
    const std::string_view title = std::string_view(document->title).substr(0, document->cuts.title_bytes);
    examples.push_back({.text = with_title(title, document->passage(passage)),
                        .prompt = settings_.document_prompt,
                        .place = fmt::format("the document '{:.60}'", document->id)});
  }
  const size_t dimensions = settings_.centre.size();
  const auto store = [&](size_t index, Prediction&& prediction) {
    const auto [document, passage] = passages[index];
    const std::vector<float> vector = comparable_vector(session_.model(), std::move(prediction), dimensions);
    document->scales[passage] =
        quantize_vector(vector, settings_.centre, &document->vectors[passage * dimensions]);
    ++embedded_passages_;
  };
  session_.predict_each(examples, {}, store, [&] { reporter_.poll(); });
}

void Indexer::flush() {
  for (size_t first = 0; first < unembedded_.size(); first += kPassagesAtOnce)
    embed(std::span(unembedded_).subspan(first, std::min(kPassagesAtOnce, unembedded_.size() - first)));
  unembedded_.clear();
  for (const Waiting& document : waiting_) {
    StemLanguage language = settings_.language;
    if (language == kAnyLanguage)
      language = languages_.guess(
          with_title(document.title, std::string_view(document.text).substr(0, kLanguageSampleBytes)));
    writer_.add({{document.id, document.title, document.text},
                 language,
                 document.cuts.ends,
                 document.scales,
                 document.vectors.data()});
  }
  waiting_.clear();
  waiting_bytes_ = 0;
  reporter_.poll();
}

}  // namespace textlite::search
