// The class behind `textlite.Index`.

#include "binding/keywords.h"
#include "cli/input_flags.h"
#include "device/base/mapped_file.h"
#include "tools/jobs/searching.h"

namespace textlite::python {
namespace {

using search::SearchIndex;

nb::object hits_tuple(const search::SearchHits& found) {
  const auto hit_tuple = [](const search::SearchHit& hit) {
    return nb::make_tuple(to_str(hit.id), hit.score, to_str(hit.title), to_str(hit.text), hit.start, hit.end);
  };
  return nb::make_tuple(to_list(found.hits, hit_tuple), found.truncated);
}

std::vector<std::string> strings_of(const char* name, const nb::list& values) {
  std::vector<std::string> strings;
  for (const nb::handle value : values) strings.push_back(Keywords::text_of(name, value));
  return strings;
}

class NativeIndex {
 public:
  /// `source` is None, a path or bytes.
  NativeIndex(nb::object model, nb::handle source, const nb::dict& keywords) : model_(std::move(model)) {
    search::IndexOptions options;
    cli::Flags flags;
    cli::add_index_flags(flags, options);
    Keywords(keywords).fill(flags);
    std::optional<Bytes> content;
    if (nb::bytes bytes; nb::try_cast(source, bytes)) content = Bytes::copy({bytes.c_str(), bytes.size()});
    const std::string path = content ? "" : Keywords::path_of("index", source);
    const bool is_new = source.is_none();
    with_session(model_, [&](Session& session, Reporter& /*reporter*/) {
      if (is_new) {
        index_ = std::make_unique<SearchIndex>(session, options);
      } else if (content) {
        index_ = std::make_unique<SearchIndex>(*content, session.model());
      } else {
        const Bytes file = map_file(path);
        in_context(path, [&] { index_ = std::make_unique<SearchIndex>(file, session.model()); });
      }
    });
  }

  size_t size() const { return index_->size(); }
  bool contains(nb::handle id) const { return index_->contains(Keywords::text_of("an id", id)); }
  nb::list ids() const { return to_list(index_->ids(), to_str); }

  /// An id, a title and a text for each document, end to end.
  void add(const nb::list& values) {
    const std::vector<std::string> fields = strings_of("a document's id, title or text", values);
    std::vector<search::SearchDocument> documents;
    for (size_t first = 0; first + 2 < fields.size(); first += 3)
      documents.push_back({fields[first], fields[first + 1], fields[first + 2]});
    with_session(model_,
                 [&](Session& session, Reporter& reporter) { index_->add(session, documents, reporter); });
  }

  size_t remove(const nb::list& values) {
    const std::vector<std::string> ids = strings_of("an id", values);
    size_t count = 0;
    run_without_gil([&](Reporter& /*reporter*/) {
      count = index_->remove(std::vector<std::string_view>(ids.begin(), ids.end()));
    });
    return count;
  }

  nb::list find(const nb::list& values, nb::handle reranker, const nb::dict& keywords) const {
    const std::vector<std::string> queries = strings_of("query", values);
    size_t top_k = search::SearchOptions().top_k;
    Keywords(keywords).read("top_k", top_k);
    jobs::SearchChoices choices;
    cli::Flags flags;
    cli::add_search_flags(flags, choices);
    Keywords(keywords).fill(flags);
    const search::SearchOptions options = choices.options(top_k, !reranker.is_none());
    std::vector<search::SearchHits> found;
    with_session(model_, [&](Session& session, Reporter& reporter) {
      for (const std::string& query : queries) {
        found.push_back(index_->search(session, query, options));
        reporter.poll();
      }
    });
    if (!reranker.is_none()) {
      with_session(reranker, [&](Session& session, Reporter& reporter) {
        for (size_t index = 0; index < queries.size(); ++index)
          search::rerank(session, queries[index], top_k, found[index], [&] { reporter.poll(); });
      });
    }
    return to_list(found, hits_tuple);
  }

  nb::bytes content() const {
    Bytes file;
    run_without_gil([&](Reporter& /*reporter*/) { file = index_->contents(); });
    return nb::bytes(file.data(), file.size());
  }

  void save(nb::handle path) {
    const std::string name = Keywords::path_of("path", path);
    run_without_gil([&](Reporter& /*reporter*/) { index_->save(name); });
  }

 private:
  nb::object model_;
  std::unique_ptr<SearchIndex> index_;
};

}  // namespace

void bind_index(nb::module_& module) {
  nb::class_<NativeIndex>(module, "Index")
      .def(nb::init<nb::object, nb::handle, const nb::dict&>(), nb::arg(), nb::arg().none(), nb::arg())
      .def("size", &NativeIndex::size)
      .def("contains", &NativeIndex::contains)
      .def("ids", &NativeIndex::ids)
      .def("add", &NativeIndex::add)
      .def("remove", &NativeIndex::remove)
      .def("search", &NativeIndex::find, nb::arg(), nb::arg().none(), nb::arg())
      .def("content", &NativeIndex::content)
      .def("save", &NativeIndex::save);
}

}  // namespace textlite::python
