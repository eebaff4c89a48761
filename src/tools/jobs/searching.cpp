#include "tools/jobs/searching.h"

#include "device/base/mapped_file.h"
#include "tools/io/option_checks.h"
#include "tools/io/paths.h"

namespace textlite::jobs {

search::SearchOptions SearchChoices::options(size_t top_k, bool reranks) const {
  io::require_usage(reranks || !candidates, "--candidates needs --rerank MODEL");
  io::require_usage(candidates != 0U, "--candidates must be 1 or more");
  const search::SearchOptions own{top_k, mode.value_or(search::SearchMode::Hybrid),
                                  search::OffsetUnit::CodePoints};
  return reranks ? search::with_candidates(own, candidates.value_or(search::kUsualCandidates)) : own;
}

IndexSearcher::IndexSearcher(Session& session, const std::string& model_path, const std::string& index_path,
                             const SearchChoices& choices, int threads)
    : session_(session), path_(index_path), choices_(choices) {
  choices.options(0, !choices.reranker.empty());  // refuses them before any query
  const Bytes file = map_file(index_path);
  in_context(index_path, [&] {
    index_ = std::make_unique<search::SearchIndex>(file, session.model(), io::file_name_of(model_path));
  });
  if (choices.reranker.empty()) return;
  reranker_ = std::make_unique<Session>(Model::load(choices.reranker), threads);
  in_context(choices.reranker, [&] { search::check_reranker(reranker_->model()); });
}

search::SearchHits IndexSearcher::search(std::string_view query, size_t top_k, Reporter& reporter) {
  const search::SearchOptions options = choices_.options(top_k, reranker_ != nullptr);
  search::SearchHits found = in_context(path_, [&] { return index_->search(session_, query, options); });
  if (reranker_) search::rerank(*reranker_, query, top_k, found, [&] { reporter.poll(); });
  reporter.poll();
  return found;
}

}  // namespace textlite::jobs
