#include <cmath>
#include <set>

#include "tools/io/option_checks.h"
#include "tools/jobs/evaluation.h"

namespace textlite::jobs {
namespace {

constexpr size_t kJudgedHits = 10;

/// Sums over the queries. A document is relevant or not, as in trec_eval with grades of 0 and 1.
struct RetrievalTotals {
  double ndcg = 0;
  double recall = 0;
  double reciprocal_rank = 0;

  void add(const std::vector<search::SearchHit>& hits, const std::set<std::string>& relevant) {
    const auto discount = [](size_t rank) { return 1 / std::log2(static_cast<double>(rank) + 2); };
    double gain = 0;
    double ideal = 0;
    size_t found = 0;
    for (size_t rank = 0; rank < kJudgedHits; ++rank) {
      if (rank < relevant.size()) ideal += discount(rank);
      if (rank >= hits.size() || !relevant.contains(hits[rank].id)) continue;
      gain += discount(rank);
      if (found++ == 0) reciprocal_rank += 1 / static_cast<double>(rank + 1);
    }
    ndcg += gain / ideal;
    recall += static_cast<double>(found) / static_cast<double>(relevant.size());
  }
};

void check_search_evaluation(const EvaluationOptions& options) {
  const PredictOptions& predict = options.predict;
  io::require_usage(!options.threshold && !options.min_precision && options.errors.empty() &&
                        options.html.empty() && !options.choices.is_given() && !predict.choice_template &&
                        !predict.multi_label && !predict.always_answer && options.columns.pair_column.empty(),
                    "with --index, only --mode, --rerank, --candidates and the flags for a query and its ids "
                    "apply; leave out the others");
  io::require_usage(!options.prompt, "an index has its own prompts; give them to `textlite index`");
}

}  // namespace

evaluate::Score evaluate_search(Session& session, const EvaluationOptions& options, Reporter& reporter) {
  check_search_evaluation(options);
  IndexSearcher searcher(session, options.model_path, options.index, options.search, options.threads);
  evaluate::Score score{.metric = "ndcg@10"};
  RetrievalTotals totals;
  uint64_t unjudged_rows = 0;
  uint64_t known_ids = 0;
  uint64_t unknown_ids = 0;
  std::string first_unknown;
  io::Reader reader(options.data, {.input = io::Input::Query, .labels = io::Need::Required}, options.columns,
                    &reporter);
  for (io::Row row; reader.next(row);) {
    std::set<std::string> relevant;
    for (const std::string& id : row.labels) relevant.emplace(io::trim(id));
    relevant.erase("");
    unjudged_rows += relevant.empty();
    if (relevant.empty()) continue;
    for (const std::string& id : relevant) {
      if (searcher.index().contains(id)) {
        ++known_ids;
      } else if (unknown_ids++ == 0) {
        first_unknown = fmt::format("'{:.60}' at {}", id, row.place);
      }
    }
    const search::SearchHits found = searcher.search(row.text, kJudgedHits, reporter);
    totals.add(found.hits, relevant);
    score.truncated += found.truncated;
    reporter.progress("Scoring queries", ++score.rows, 0);
  }
  reporter.progress("Scoring queries", score.rows, score.rows);

  if (score.rows == 0)
    fail(ErrorCode::BadInput, "{}: no query lists a relevant id; give each at least one", options.data);
  if (known_ids == 0) {
    fail(ErrorCode::BadInput,
         "none of the relevant ids is in {}, such as {}; give the ids that `textlite search` shows, and "
         "--label-separator if a cell holds several",
         options.index, first_unknown);
  }
  if (unknown_ids > 0) {
    reporter.warn(
        fmt::format("the index lacks {} of the relevant ids, which count as missed; the first is {}",
                    unknown_ids, first_unknown));
  }
  if (unjudged_rows > 0)
    reporter.warn(fmt::format("skipped {} of the queries, for lack of a relevant id", unjudged_rows));
  const auto rows = static_cast<double>(score.rows);
  score.value = totals.ndcg / rows;
  score.details = {{"recall@10", totals.recall / rows}, {"mrr@10", totals.reciprocal_rank / rows}};
  return score;
}

}  // namespace textlite::jobs
