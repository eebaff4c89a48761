#include "binding/rows.h"

#include "binding/keywords.h"
#include "tools/io/batches.h"
#include "tools/jobs/tokenization.h"

namespace textlite::python {
namespace {

nb::list label_tuples(const std::vector<ScoredLabel>& labels) {
  return to_list(labels, [](const ScoredLabel& label) {
    return nb::make_tuple(to_str(label.label), label.score, label.index);
  });
}

nb::list entity_tuples(std::string_view text, const std::vector<Entity>& entities) {
  CodePointCounter offset(text);
  return to_list(entities, [&](const Entity& entity) {
    const size_t start = offset(entity.span.begin);
    return nb::make_tuple(to_str(entity.label), start, offset(entity.span.end), entity.score);
  });
}

nb::object answer_tuple(std::string_view context, const Prediction& prediction) {
  CodePointCounter offset(context);
  const Answer& answer = prediction.answer;
  const size_t start = offset(answer.span.begin);
  return nb::make_tuple(start, offset(answer.span.end), answer.score, prediction.truncated);
}

nb::object vector_tuple(const Prediction& prediction) {
  const std::span<const float> values =
      prediction.similarity ? std::span(&*prediction.similarity, 1) : std::span(prediction.embedding);
  return nb::make_tuple(nb::bytes(values.data(), values.size_bytes()), prediction.truncated);
}

nb::object tokens_tuple(const jobs::TokenizedText& text) {
  const auto offset_tuple = [](TextSpan span) { return nb::make_tuple(span.begin, span.end); };
  return nb::make_tuple(to_list(text.ids, std::identity()), to_list(text.tokens, to_str),
                        to_list(text.offsets, offset_tuple), to_list(text.type_ids, std::identity()),
                        text.truncated);
}

}  // namespace

std::vector<io::Row> rows_of(const nb::list& rows) {
  std::vector<io::Row> converted;
  converted.reserve(rows.size());
  for (const nb::handle item : rows) {
    const auto fields = nb::cast<nb::tuple>(item);
    io::Row& row = converted.emplace_back();
    row.place = Keywords::text_of("place", fields[0]);
    row.text = Keywords::text_of("text", fields[1]);
    if (!fields[2].is_none()) row.pair = Keywords::text_of("pair", fields[2]);
    for (const nb::handle choice : fields[3]) row.choices.push_back(Keywords::text_of("a choice", choice));
  }
  return converted;
}

nb::object ranking_tuple(const Prediction& prediction) {
  const auto named = [](const Ranking& ranking) {
    return nb::make_tuple(to_str(ranking.name), label_tuples(ranking.labels));
  };
  return nb::make_tuple(label_tuples(prediction.labels), prediction.truncated,
                        to_list(prediction.more, named));
}

nb::object prediction_tuple(Task task, const io::Row& row, const Prediction& prediction) {
  switch (task) {
    case Task::FeatureExtraction:
      return vector_tuple(prediction);
    case Task::TokenClassification:
      return entity_tuples(row.text, prediction.entities);
    case Task::QuestionAnswering:
      return answer_tuple(row.pair.value(), prediction);
    default:
      return ranking_tuple(prediction);
  }
}

nb::list tokenize_rows(const ModelTokenizer& tokenizer, const nb::list& rows) {
  const std::vector<io::Row> inputs = rows_of(rows);
  std::vector<jobs::TokenizedText> results;
  run_without_gil([&](Reporter& reporter) {
    for (const io::Row& row : inputs) {
      results.push_back(
          io::in_place_of(row, [&] { return jobs::tokenize_text(tokenizer, row.text, row.pair); }));
      reporter.poll();
    }
  });
  return to_list(results, tokens_tuple);
}

}  // namespace textlite::python
