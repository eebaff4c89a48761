// Search for C++17; <textlite/search.h> documents each call and field.
//
//     const auto index = textlite::Index::load(textlite::load("minilm.tflite"), "help.index");
//     for (const textlite::Hit& hit : index.search("Where is my parcel?")) std::cout << hit.id;
#ifndef TEXTLITE_SEARCH_HPP
#define TEXTLITE_SEARCH_HPP

#include <textlite/search.h>

#include <textlite/textlite.hpp>

namespace textlite {
inline namespace v1 {

struct IndexOptions {
  std::string language{};
  std::optional<std::string> query_prompt{};
  std::optional<std::string> document_prompt{};
  size_t passage_tokens = 0;
};

struct Document {
  std::string id;
  std::string text;
  std::string title{};
};

struct SearchOptions {
  int32_t top_k = 0;
  int32_t mode = TEXTLITE_HYBRID;
  int32_t offset_unit = TEXTLITE_BYTES;
  int32_t candidates = 0;
  std::optional<Model> reranker{};
};

struct Hit {
  std::string id;
  std::string title;
  std::string text;
  size_t start = 0;
  size_t end = 0;
  float score = 0;
};

using Hits = List<Hit>;

/// Copies of an Index share it, and any number of threads may use it at once.
class Index {
 public:
  /// Takes over an index of the C API.
  explicit Index(textlite_index* index) : index_(index, textlite_index_free) {}
  textlite_index* get() const { return index_.get(); }

  static Index create(const Model& model, const IndexOptions& options = {}) {
    auto given = detail::sized<textlite_index_options>();
    given.language = options.language.c_str();
    given.query_prompt = options.query_prompt ? options.query_prompt->c_str() : nullptr;
    given.document_prompt = options.document_prompt ? options.document_prompt->c_str() : nullptr;
    given.passage_tokens = options.passage_tokens;
    return made_by(textlite_index_create, model.get(), &given);
  }
  static Index load(const Model& model, const std::string& path) {
    return made_by(textlite_index_load, model.get(), path.c_str());
  }
  static Index load_memory(const Model& model, const void* data, size_t bytes, uint32_t flags = 0) {
    return made_by(textlite_index_load_memory, model.get(), data, bytes, flags);
  }
  static Index load_descriptor(const Model& model, int descriptor, int64_t offset, int64_t length) {
    return made_by(textlite_index_load_descriptor, model.get(), descriptor, offset, length);
  }

  size_t size() const { return textlite_index_count(get()); }
  std::vector<std::string> ids() const {
    std::vector<std::string> all;
    for (Hit& hit : hits_of(detail::result_of(textlite_index_ids, get()), 0))
      all.push_back(std::move(hit.id));
    return all;
  }

  void add(const Document& document) { add_many({document}); }
  void add_many(const std::vector<Document>& documents) {
    std::vector<textlite_document> given;
    given.reserve(documents.size());
    for (const auto& [id, text, title] : documents)
      given.push_back(
          {sizeof(textlite_document), detail::text_of(id), detail::text_of(text), detail::text_of(title)});
    detail::check(textlite_index_add(get(), given.data(), given.size()));
  }

  /// Whether it was there.
  bool remove(std::string_view id) { return remove_many({id}) > 0; }
  size_t remove_many(const Texts& some_ids) {
    size_t removed = 0;
    detail::check(textlite_index_remove(get(), some_ids.data(), some_ids.size(), &removed));
    return removed;
  }

  void save(const std::string& path) const { detail::check(textlite_index_save(get(), path.c_str())); }
  std::vector<uint8_t> save_memory() const {
    const auto result = detail::result_of(textlite_index_save_memory, get());
    size_t bytes = 0;
    const auto* data = static_cast<const uint8_t*>(textlite_result_bytes(result.get(), &bytes));
    return {data, data + bytes};
  }

  Hits search(std::string_view query, const SearchOptions& options = {}) const {
    return detail::only(search_many({query}, options));
  }
  std::vector<Hits> search_many(const Texts& queries, const SearchOptions& options = {}) const {
    auto given = detail::sized<textlite_search_options>();
    given.top_k = options.top_k;
    given.mode = options.mode;
    given.offset_unit = options.offset_unit;
    given.candidates = options.candidates;
    given.reranker = options.reranker ? options.reranker->get() : nullptr;
    const auto result =
        detail::result_of(textlite_index_search, get(), queries.data(), queries.size(), &given);
    std::vector<Hits> lists;
    lists.reserve(queries.size());
    while (lists.size() < queries.size()) lists.push_back(hits_of(result, lists.size()));
    return lists;
  }

 private:
  template <typename Function, typename... Arguments>
  static Index made_by(Function function, Arguments... arguments) {
    textlite_index* index = nullptr;
    detail::check(function(arguments..., &index));
    return Index(index);
  }

  static Hits hits_of(const detail::Result& result, size_t input) {
    const auto copy = [](textlite_text text) { return std::string(text.data, text.length); };
    Hits hits;
    hits.truncated = textlite_result_truncated(result.get(), input);
    while (const textlite_hit* hit = textlite_result_hit(result.get(), input, hits.size()))
      hits.push_back({copy(hit->id), copy(hit->title), copy(hit->text), hit->start, hit->end, hit->score});
    return hits;
  }

  std::shared_ptr<textlite_index> index_;
};

}  // namespace v1
}  // namespace textlite

#endif
