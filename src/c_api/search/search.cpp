#include <textlite/search.h>

#include <algorithm>

#include "c_api/core/model.h"
#include "c_api/support/arguments.h"
#include "device/base/mapped_file.h"
#include "device/search/index.h"

/// A SearchIndex, with a Session of its model for each thread that is in a call.
struct textlite_index {
  explicit textlite_index(const textlite_model& embedder)
      : model(embedder.model), threads(embedder.threads()) {}

  void with_session(textlite::FunctionRef<void(textlite::Session&)> use) const {
    sessions.lend(
        "", [&] { return textlite::Session(model, threads); }, use);
  }

  textlite::Model model;
  int threads;
  textlite::WorkerPool<textlite::Session> sessions;
  std::unique_ptr<textlite::search::SearchIndex> documents;
};

namespace textlite::c_api {
namespace {

using search::SearchIndex;

void require_ability(const textlite_model& model, void (*check)(const Model&)) {
  try {
    check(model.model);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::BadInput) throw;
    throw WrongTask(error.what());
  }
}

textlite_error* make_index(const textlite_model* model, textlite_index** index,
                           FunctionRef<void(textlite_index&)> fill) {
  return hand_over(index, [&] {
    require_pointer(model, "model");
    require_ability(*model, search::check_embedder);
    auto made = std::make_unique<textlite_index>(*model);
    fill(*made);
    return made;
  });
}

void open_index(textlite_index& index, const Bytes& file) {
  index.documents = std::make_unique<SearchIndex>(file, index.model);
}

search::IndexOptions index_options(const textlite_index_options& given) {
  const auto prompt_of = [](const char* prompt) -> std::optional<std::string> {
    if (prompt == nullptr) return std::nullopt;
    return std::string(utf8_of(textlite_text_of(prompt), "a prompt"));
  };
  return {.query_prompt = prompt_of(given.query_prompt),
          .document_prompt = prompt_of(given.document_prompt),
          .language = std::string(string_of(given.language)),
          .passage_tokens = static_cast<uint32_t>(std::min<size_t>(given.passage_tokens, UINT32_MAX))};
}

search::SearchOptions search_options(const textlite_search_options& given) {
  if (given.top_k < TEXTLITE_ALL)
    fail(ErrorCode::BadInput, "top_k is {}; give a number of documents, or TEXTLITE_ALL", given.top_k);
  if (given.mode < TEXTLITE_HYBRID || given.mode > TEXTLITE_KEYWORDS)
    fail(ErrorCode::BadInput, "{} is no mode; give TEXTLITE_HYBRID, TEXTLITE_VECTORS or TEXTLITE_KEYWORDS",
         given.mode);
  if (given.offset_unit < TEXTLITE_BYTES || given.offset_unit > TEXTLITE_UTF16) {
    fail(ErrorCode::BadInput, "{} is no unit; give TEXTLITE_BYTES, TEXTLITE_CODE_POINTS or TEXTLITE_UTF16",
         given.offset_unit);
  }
  if (given.candidates < 0 || (given.candidates > 0 && given.reranker == nullptr))
    fail(ErrorCode::BadInput, "candidates is {}; it needs a reranker, and must not be negative",
         given.candidates);
  search::SearchOptions options{.mode = static_cast<search::SearchMode>(given.mode),
                                .unit = static_cast<search::OffsetUnit>(given.offset_unit)};
  if (given.top_k != 0) options.top_k = std::max(given.top_k, 0);
  return options;
}

void add_hit(const search::SearchHit& hit, textlite_result& result) {
  const auto kept = [&](const std::string& text) {
    return textlite_text{result.kept.string(text), text.size()};
  };
  result.inputs.back().hits.push_back(
      {kept(hit.id), kept(hit.title), kept(hit.text), hit.start, hit.end, hit.score});
}

std::unique_ptr<textlite_result> search_index(const textlite_index& index,
                                              std::span<const textlite_text> queries,
                                              const textlite_search_options& given) {
  const search::SearchOptions options = search_options(given);
  search::SearchOptions first_stage = options;
  if (given.reranker != nullptr) {
    require_ability(*given.reranker, search::check_reranker);
    first_stage =
        search::with_candidates(options, given.candidates > 0 ? given.candidates : search::kUsualCandidates);
  }
  auto result = std::make_unique<textlite_result>();
  for_each_input(queries.size(), [&](size_t input) {
    const std::string_view query = utf8_of(queries[input], "the query");
    search::SearchHits found;
    index.with_session(
        [&](Session& session) { found = index.documents->search(session, query, first_stage); });
    if (given.reranker != nullptr)
      given.reranker->with_session(
          [&](Session& session) { search::rerank(session, query, options.top_k, found); });
    result->inputs.push_back({.truncated = found.truncated});
    for (const search::SearchHit& hit : found.hits) add_hit(hit, *result);
  });
  return result;
}

}  // namespace
}  // namespace textlite::c_api

namespace api = textlite::c_api;

textlite_error* textlite_index_create(const textlite_model* model, const textlite_index_options* options,
                                      textlite_index** index) {
  return api::make_index(model, index, [&](textlite_index& made) {
    const textlite::search::IndexOptions chosen = api::index_options(api::read_options(options));
    made.with_session([&](textlite::Session& session) {
      made.documents = std::make_unique<textlite::search::SearchIndex>(session, chosen);
    });
  });
}

textlite_error* textlite_index_load(const textlite_model* model, const char* path, textlite_index** index) {
  return api::make_index(model, index, [&](textlite_index& made) {
    api::require_pointer(path, "path");
    const textlite::Bytes file = textlite::map_file(path);
    textlite::in_context(path, [&] { api::open_index(made, file); });
  });
}

textlite_error* textlite_index_load_memory(const textlite_model* model, const void* data, size_t bytes,
                                           uint32_t flags, textlite_index** index) {
  return api::make_index(model, index, [&](textlite_index& made) {
    const textlite_load_options options{.size = sizeof options, .flags = flags};
    api::open_index(
        made, api::bytes_in_memory(data, bytes, api::read_load_options(&options, TEXTLITE_BORROW).flags));
  });
}

textlite_error* textlite_index_load_descriptor(const textlite_model* model, int descriptor, int64_t offset,
                                               int64_t length, textlite_index** index) {
  return api::make_index(model, index, [&](textlite_index& made) {
    api::open_index(made, api::bytes_at_descriptor(descriptor, offset, length));
  });
}

void textlite_index_free(textlite_index* index) { delete index; }

size_t textlite_index_count(const textlite_index* index) { return index ? index->documents->size() : 0; }

textlite_error* textlite_index_ids(const textlite_index* index, textlite_result** result) {
  return api::hand_over(result, [&] {
    api::require_pointer(index, "index");
    auto ids = std::make_unique<textlite_result>();
    ids->inputs.emplace_back();
    for (std::string& id : index->documents->ids()) api::add_hit({.id = std::move(id)}, *ids);
    return ids;
  });
}

textlite_error* textlite_index_add(textlite_index* index, const textlite_document* documents, size_t count) {
  return api::guard([&] {
    api::require_pointer(index, "index");
    std::vector<textlite::search::SearchDocument> views;
    api::for_each_input(count, [&](size_t input) {
      const textlite_document given = api::read_sized(documents, input, "the document");
      views.push_back({api::bytes_of(given.id), api::bytes_of(given.title), api::bytes_of(given.text)});
    });
    textlite::Reporter silent;
    index->with_session([&](textlite::Session& session) { index->documents->add(session, views, silent); });
  });
}

textlite_error* textlite_index_remove(textlite_index* index, const textlite_text* ids, size_t count,
                                      size_t* removed) {
  return api::guard([&] {
    if (removed != nullptr) *removed = 0;
    api::require_pointer(index, "index");
    std::vector<std::string_view> views;
    for (const textlite_text id : api::array_of(ids, count, "ids"))
      views.push_back(api::utf8_of(id, "an id"));
    const size_t found = index->documents->remove(views);
    if (removed != nullptr) *removed = found;
  });
}

textlite_error* textlite_index_save(textlite_index* index, const char* path) {
  return api::guard([&] {
    api::require_pointer(index, "index");
    api::require_pointer(path, "path");
    index->documents->save(path);
  });
}

textlite_error* textlite_index_save_memory(const textlite_index* index, textlite_result** result) {
  return api::hand_over(result, [&] {
    api::require_pointer(index, "index");
    auto saved = std::make_unique<textlite_result>();
    saved->file = index->documents->contents();
    return saved;
  });
}

const void* textlite_result_bytes(const textlite_result* result, size_t* bytes) {
  if (bytes != nullptr) *bytes = result ? result->file.size() : 0;
  return result ? result->file.data() : nullptr;
}

textlite_error* textlite_index_search(const textlite_index* index, const textlite_text* queries, size_t count,
                                      const textlite_search_options* options, textlite_result** result) {
  return api::hand_over(result, [&] {
    api::require_pointer(index, "index");
    return api::search_index(*index, api::array_of(queries, count, "queries"), api::read_options(options));
  });
}

const textlite_hit* textlite_result_hit(const textlite_result* result, size_t input, size_t index) {
  const api::Items* items = result ? api::item_at(result->inputs, input) : nullptr;
  return items ? api::item_at(items->hits, index) : nullptr;
}
