#include "jobs/language_identification.h"

#include <functional>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/utf8.h"
#include "data/columns.h"
#include "evaluate/examples.h"
#include "jobs/android_files.h"
#include "jobs/android_languages.h"
#include "langid/language_identifier.h"

namespace textlite::jobs {
namespace {

using LanguageRanker = std::function<std::vector<ScoredLabel>(std::string_view text)>;

/// One for each thread.
std::vector<LanguageRanker> language_rankers(const LanguageOptions& options, int threads) {
  const std::vector<std::string> languages = data::split(options.languages, ",");
  std::vector<LanguageRanker> rankers;
  if (!options.model.empty() && is_android_model(options.model)) {
    const auto model = in_context(options.model, [&] {
      return std::make_shared<const AndroidLanguages>(map_file(options.model), languages);
    });
    rankers.assign(threads,
                   [model, &options, scratch = android::LanguageIdentifier::Scratch()](
                       std::string_view text) mutable { return model->rank(text, options.top_k, scratch); });
    return rankers;
  }
  const Model model =
      options.model.empty() ? Model::from_bytes(langid::built_in_model()) : Model::load(options.model);
  for (int thread = 0; thread < threads; ++thread) {
    const auto identifier = std::make_shared<langid::LanguageIdentifier>(model, languages);
    rankers.emplace_back(
        [identifier, &options](std::string_view text) { return identifier->rank(text, options.top_k); });
  }
  return rankers;
}

}  // namespace

void identify_languages(const LanguageOptions& options, LanguageReceiver receive) {
  ThreadPool threads(options.input.empty() ? 1 : options.threads);
  const std::vector<LanguageRanker> rankers = language_rankers(options, threads.threads());
  const auto answer = [&](std::span<const data::Row> rows) {
    std::vector<Prediction> predictions(rows.size());
    threads.for_each(std::ssize(rows), [&](int64_t row, int thread) {
      predictions[row].labels = rankers[thread](rows[row].text);
    });
    receive(rows, predictions);
  };

  if (!options.input.empty()) {
    data::Reader reader(options.input, {}, options.columns);
    return evaluate::for_each_batch(reader, answer);
  }
  std::vector<data::Row> rows;
  for (const std::string& text : options.texts) {
    if (utf8::find_invalid(text) != std::string::npos) {
      fail(ErrorCode::BadInput, "text {} is not UTF-8; convert it, or use --input FILE --encoding NAME",
           rows.size() + 1);
    }
    rows.push_back({.text = text});
  }
  answer(rows);
}

}  // namespace textlite::jobs
