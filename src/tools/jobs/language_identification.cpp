#include "tools/jobs/language_identification.h"

#include "android/runtime/language/identifier.h"
#include "android/tools/inspection.h"
#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "device/langid/language_identifier.h"
#include "tools/io/text.h"

namespace textlite::jobs {

LanguageIdentification::LanguageIdentification(const LanguageOptions& options) : threads_(options.threads) {
  const std::vector<std::string> languages = io::split(options.languages, ",");
  if (android::is_android_model(options.model)) {
    const Bytes file = map_file(options.model);
    in_context(options.model, [&] {
      const auto model = std::make_shared<const android::LangIdModel>(file);
      rankers_.assign(threads_.threads(), [model, ranking = android::LanguageRanking(*model, languages)](
                                              std::string_view text, size_t top_k, bool spans) mutable {
        if (spans) fail(ErrorCode::Unsupported, "Android's model gives no spans; use the built-in one");
        return Prediction{.labels = ranking.rank(text, top_k)};
      });
    });
    return;
  }
  const Model model =
      options.model.empty() ? Model::from_bytes(langid::built_in_model()) : Model::load(options.model);
  for (int thread = 0; thread < threads_.threads(); ++thread) {
    const auto identifier = std::make_shared<langid::LanguageIdentifier>(model, languages);
    rankers_.emplace_back([identifier](std::string_view text, size_t top_k, bool spans) {
      return spans ? identifier->rank_with_spans(text, top_k) : identifier->rank(text, top_k);
    });
  }
}

Prediction LanguageIdentification::rank(std::string_view text, std::optional<size_t> top_k, bool spans,
                                        int thread) {
  constexpr size_t kUsualTopK = 5;
  return rankers_[thread](text, top_k.value_or(kUsualTopK), spans);
}

void LanguageIdentification::identify(std::span<const io::Row> rows, std::optional<size_t> top_k, bool spans,
                                      Reporter& reporter,
                                      FunctionRef<void(const io::Row&, Prediction&&)> receive) {
  const auto answer = [&](const io::Row& row, int thread) { return rank(row.text, top_k, spans, thread); };
  io::answer_in_order(rows, threads_, reporter, answer, receive);
}

}  // namespace textlite::jobs
