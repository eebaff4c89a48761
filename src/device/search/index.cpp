#include "device/search/index.h"

#include <algorithm>

#include "device/base/mapped_file.h"
#include "device/search/indexer.h"
#include "device/search/vectors.h"
#include "device/tokenize/unicode.h"

namespace textlite::search {
namespace {

Segment segment_in_memory(const IndexSettings& settings, FunctionRef<void(SegmentWriter&)> fill) {
  MemorySink output;
  {
    MemorySink scratch;
    SegmentWriter writer(settings, output, scratch);
    fill(writer);
    writer.finish();
  }
  return Segment(output.contents());
}

void copy_documents(std::span<const LiveSegment> segments, SegmentWriter& writer) {
  for (const LiveSegment& live : segments) {
    live.segment->verify_checksum();  // or damage would get a new checksum that fits it
    for (uint32_t document = 0; document < live.segment->document_count(); ++document) {
      if (live.has(document)) writer.copy(*live.segment, document);
    }
  }
}

Segment merged(std::span<const LiveSegment> segments) {
  return segment_in_memory(segments[0].segment->settings(),
                           [&](SegmentWriter& writer) { copy_documents(segments, writer); });
}

/// The segment that has the id, and its number there.
template <typename Live>
std::pair<Live*, uint32_t> locate(std::span<Live> segments, std::string_view id) {
  for (Live& live : segments) {
    const std::optional<uint32_t> document = live.segment->find(id);
    if (document && live.has(*document)) return {&live, *document};
  }
  return {nullptr, 0};
}

void check_documents(std::span<const SearchDocument> documents) {
  std::vector<std::string_view> ids;
  for (const SearchDocument& document : documents) {
    if (const std::string fault = fault_in(document); !fault.empty()) {
      fail(document.text.size() > kMaxTextBytes ? ErrorCode::TooLarge : ErrorCode::BadInput,
           "the document '{:.60}', at index {}, cannot be indexed: {}; none was added", document.id,
           ids.size(), fault);
    }
    ids.push_back(document.id);
  }
  std::ranges::sort(ids);
  if (const auto twice = std::ranges::adjacent_find(ids); twice != ids.end())
    fail(ErrorCode::BadInput, "two documents have the id '{:.60}'; give each its own. None was added",
         *twice);
}

}  // namespace

SearchIndex::SearchIndex(Session& session, const IndexOptions& options) {
  publish({LiveSegment(segment_in_memory(settings_for(session, options), [](SegmentWriter& /*writer*/) {}))});
}

SearchIndex::SearchIndex(const Bytes& file, const Model& model, std::string_view model_file_name) {
  Segments segments{LiveSegment(Segment::open(file, model, model_file_name))};
  // Other rules made its terms, so a query's would miss them. The texts are there to make them again.
  if (segments[0].segment->trailer().analysis != analysis_version())
    segments[0] = LiveSegment(merged(segments));
  publish(std::move(segments));
}

std::shared_ptr<const SearchIndex::Segments> SearchIndex::snapshot() const {
  const std::lock_guard lock(snapshot_mutex_);
  return segments_;
}

void SearchIndex::publish(Segments segments) {
  auto shared = std::make_shared<const Segments>(std::move(segments));
  const std::lock_guard lock(snapshot_mutex_);
  segments_.swap(shared);
}

size_t SearchIndex::size() const {
  const auto segments = snapshot();
  size_t count = 0;
  for (const LiveSegment& live : *segments) count += live.documents;
  return count;
}

bool SearchIndex::contains(std::string_view id) const {
  const auto segments = snapshot();
  return locate(std::span(*segments), id).first != nullptr;
}

std::vector<std::string> SearchIndex::ids() const {
  const auto segments = snapshot();
  std::vector<std::string> ids;
  for (const LiveSegment& live : *segments) {
    for (uint32_t document = 0; document < live.segment->document_count(); ++document) {
      if (!live.has(document)) continue;
      const std::string_view id = live.segment->document(document).id;
      if (utf8::find_invalid(id) != id.npos) fail_as_damaged_index("an id is not UTF-8");
      ids.emplace_back(id);
    }
  }
  return ids;
}

void SearchIndex::add(Session& session, std::span<const SearchDocument> documents, Reporter& reporter) {
  check_documents(documents);
  if (documents.empty()) return;
  const std::lock_guard lock(change_mutex_);
  Segments segments = *snapshot();
  const Segment& first = *segments[0].segment;
  Segment added = segment_in_memory(first.settings(), [&](SegmentWriter& writer) {
    const LanguageGuesser languages(static_cast<StemLanguage>(first.trailer().usual_language),
                                    segments[0].documents);
    Indexer indexer(session, writer, reporter, languages);
    for (const SearchDocument& document : documents) {
      const auto [live, number] = locate(std::span(segments), document.id);
      if (live == nullptr) continue;
      indexer.reuse(*live->segment, number);
      live->remove(number);
    }
    for (const SearchDocument& document : documents) indexer.add(document);
    indexer.flush();
  });
  uint64_t passages = added.passage_count();
  for (const LiveSegment& live : segments) passages += live.segment->passage_count();
  check_passage_count(passages);
  segments.emplace_back(std::move(added));
  std::erase_if(segments, [](const LiveSegment& live) { return live.documents == 0; });

  // Each segment stays over twice the size of all after it, so they are few, and each is seldom copied.
  size_t start = segments.size() - 1;
  for (uint64_t later = segments[start].passages; start > 0 && segments[start - 1].passages <= 2 * later;)
    later += segments[--start].passages;
  if (start + 1 < segments.size()) {
    segments[start] = LiveSegment(merged(std::span(segments).subspan(start)));
    segments.erase(segments.begin() + static_cast<ptrdiff_t>(start) + 1, segments.end());
  }
  publish(std::move(segments));
}

size_t SearchIndex::remove(std::span<const std::string_view> ids) {
  const std::lock_guard lock(change_mutex_);
  Segments segments = *snapshot();
  size_t count = 0;
  for (const std::string_view id : ids) {
    const auto [live, number] = locate(std::span(segments), id);
    if (live == nullptr) continue;
    live->remove(number);
    ++count;
  }
  publish(std::move(segments));
  return count;
}

SearchHits SearchIndex::search(Session& session, std::string_view query, const SearchOptions& options) const {
  SearchHits found;
  if (tokenize::skip_whitespace(query, 0) == query.size()) return found;
  const auto segments = snapshot();
  std::vector<float> vector;
  if (options.mode != SearchMode::Keywords) {
    const IndexSettings& settings = segments->front().segment->settings();
    Prediction prediction = session.predict({.text = std::string(query), .prompt = settings.query_prompt});
    found.truncated = prediction.truncated;
    vector = comparable_vector(session.model(), std::move(prediction), settings.centre.size());
  }
  found.hits = rank_documents(*segments, query, vector, options);
  return found;
}

Bytes SearchIndex::contents() const {
  const auto segments = snapshot();
  if (segments->size() > 1 || !segments->front().removed.empty()) return merged(*segments).file();
  return segments->front().segment->file();
}

void SearchIndex::save(const std::string& path) {
  const std::lock_guard lock(change_mutex_);
#ifdef _WIN32  // which cannot replace a file that is mapped, and this may be the one that was opened
  if (path_exists(path)) publish({LiveSegment(merged(*snapshot()))});
#endif
  const auto segments = snapshot();
  FileSink output(path);
  if (segments->size() == 1 && segments->front().removed.empty()) {
    output.write(segments->front().segment->file().text());
  } else {
    FileSink scratch(path);
    SegmentWriter writer(segments->front().segment->settings(), output, scratch);
    copy_documents(*segments, writer);
    writer.finish();
  }
  output.file.commit();
}

}  // namespace textlite::search
