#include "android/tools/quantization.h"

#include <unordered_map>

#include "android/runtime/annotator/annotator.h"
#include "android/runtime/annotator/classifier.h"
#include "android/runtime/language/identifier.h"
#include "android/runtime/language/parameters.h"
#include "android/tools/rewrite.h"
#include "android/tools/smoke_texts.h"
#include "device/base/error.h"
#include "tools/io/option_checks.h"

namespace textlite::android {
namespace {

/// Does what the user asked for, and counts what that changes.
class AndroidRewrite {
 public:
  AndroidRewrite(const std::string& path, const quantize::QuantizationOptions& common,
                 const ShrinkOptions& options, Reporter& reporter)
      : path_(path), common_(common), options_(options), reporter_(reporter) {
    using io::require_usage;
    const quantize::QuantizationOptions usual;
    require_usage(!options.targets_mediapipe && !common.fallback_to_float && common.trim_vocabulary.empty() &&
                      common.inputs_type == usual.inputs_type && common.outputs_type == usual.outputs_type &&
                      common.calibration_samples == usual.calibration_samples,
                  "--target, --fallback-to-float, --trim-vocabulary, --inputs-type, --outputs-type and "
                  "--num-calibration-samples are for .tflite files");
    require_usage(limit_ >= quantize::kUsualDisagreement || !common.data.empty(),
                  "a --max-drop below 10 needs --data FILE, the rows to measure it on");
    require_usage(!options.has_mode || !options.bits, "give --quantize or --bits, not both");
    require_usage(options.bits.value_or(1) >= 1 && options.bits <= 8, "--bits is from 1 to 8");
    require_usage(options.prune.value_or(0) >= 0 && options.prune < 1,
                  "--prune is the share of rows to drop, from 0 to below 1, such as 0.5");
    if (!common.calibration_dataset.empty() && !options.prune) {
      reporter.warn("--calibration-dataset has no effect on an Android model without --prune");
    }
  }

  ShrunkModel of_language_identifier(const Bytes& file) {
    const LanguageTypes types = language_types();
    const auto original = in_context(path_, [&] { return LangIdModel(file); });
    ShrunkModel result{in_context(path_, [&] { return rewrite_language_identifier(file, types); })};
    const LangIdModel rewritten(result.file);
    if (types.embeddings) warn_of_other_types(rewritten.network(), *types.embeddings);

    LangIdModel::Scratch scratch;
    for_each_row(common_.data, kSmokeSentences, "Comparing", [&](const io::Row& row) {
      ++texts_;
      changed_texts_ += original.identify(row.text, scratch) != rewritten.identify(row.text, scratch);
    });
    result.findings = {checked_agreement()};
    return result;
  }

  ShrunkModel of_annotator(const Bytes& file) {
    TableChanges changes{annotator_bits(), options_.prune.value_or(0)};
    const auto original = in_context(path_, [&] { return Annotator(file, UseRules::No); });
    if (original.table() == nullptr)
      fail(ErrorCode::BadInput, "{}: it has only rules, and no table to shrink", path_);
    // Rules are copied as they are, and damage should not pass into a new file.
    in_context(path_, [&] { const Annotator with_rules(file); });
    std::vector<io::Row> held_out;
    for_each_row(common_.data, kSmokeMessages, "Reading",
                 [&](const io::Row& row) { held_out.push_back(row); });
    if (changes.prune > 0) changes.bucket_uses = count_bucket_uses(original, held_out);
    ShrunkModel result{
        in_context(path_, [&] { return rewrite_annotator(file, *original.table(), changes); })};
    const Annotator rewritten(result.file, UseRules::No);

    const ngrams::Matrix& before = original.table()->matrix();
    const ngrams::Matrix& after = rewritten.table()->matrix();
    const quantize::Finding entities = compare_networks(original, rewritten, held_out);
    result.findings = {
        {"bits", std::to_string(after.bits), "bits", fmt::format("{} -> {}", before.bits, after.bits)},
        {"table_rows", std::to_string(after.rows), "table rows",
         fmt::format("{} -> {}", before.rows, after.rows)},
        checked_agreement()};
    if (!common_.data.empty()) result.findings.push_back(entities);
    return result;
  }

 private:
  /// The width that --bits or the mode asks for, if either does.
  std::optional<int32_t> asked_bits() const {
    if (!options_.has_mode) return options_.bits;
    if (common_.mode == quantize::Mode::Int8 || common_.mode == quantize::Mode::Int8Dynamic) return 8;
    if (common_.mode == quantize::Mode::Int4) return 4;
    return std::nullopt;
  }

  LanguageTypes language_types() const {
    using ngrams::MatrixType;
    if (options_.prune)
      fail(ErrorCode::Usage, "a language identifier has no pruning mask; leave out --prune");
    if (asked_bits() == 8) return {MatrixType::Uint8};
    if (asked_bits() == 4) return {MatrixType::Uint4};
    if (options_.has_mode && common_.mode == quantize::Mode::Fp16) return {};
    if (options_.has_mode && common_.mode == quantize::Mode::None)
      return {MatrixType::Float32, MatrixType::Float32};
    fail(ErrorCode::Usage, "a language identifier takes --quantize int4, int8, fp16 or float32");
  }

  std::optional<int32_t> annotator_bits() const {
    if (!asked_bits() && (options_.has_mode || !options_.prune)) {
      fail(ErrorCode::Usage,
           "an annotator's table holds integers; give --bits N (1 to 8), --prune FRACTION or both");
    }
    return asked_bits();
  }

  void warn_of_other_types(const ngrams::Network& network, ngrams::MatrixType wanted) const {
    for (const ngrams::EmbeddingTable& table : network.tables()) {
      if (table.matrix.type == wanted) continue;
      reporter_.warn(
          fmt::format("a table of {} columns has 8 bits, since 4 need an even number", table.matrix.columns));
    }
  }

  void for_each_row(const std::string& path, std::string_view without_path, std::string_view step,
                    FunctionRef<void(const io::Row&)> receive) const {
    if (path.empty()) {
      for (const std::string_view text : split_list(without_path, '|'))
        receive({.place = "built-in inputs", .text = std::string(text)});
      return;
    }
    io::Reader reader(path, {}, common_.columns);
    uint64_t count = 0;
    for (io::Row row; reader.next(row);) {
      if (row.text.empty()) continue;
      in_context(row.place, [&] { receive(row); });
      reporter_.progress(step, ++count, 0);
    }
    if (count == 0) fail(ErrorCode::BadInput, "{} has no text; give a file with one text a line", path);
    reporter_.progress(step, count, count);
  }

  /// Texts that the check has too are dealt out in turn, so that it measures on none that shaped the pruning.
  std::vector<uint64_t> count_bucket_uses(const Annotator& annotator, std::vector<io::Row>& held_out) const {
    std::unordered_map<std::string, std::optional<bool>> calibrates;
    for (const io::Row& row : held_out) calibrates.try_emplace(row.text);
    size_t shared_texts = 0;

    const SpanFeatures& features = annotator.classifier()->network().features();
    std::vector<uint64_t> uses(annotator.table()->buckets());
    for (const int32_t padding : features.buckets_of("")) uses[padding] = UINT32_MAX;  // every text has it
    for_each_row(common_.calibration_dataset, {}, "Counting n-grams", [&](const io::Row& row) {
      if (const auto shared = calibrates.find(row.text); shared != calibrates.end()) {
        if (!shared->second) shared->second = shared_texts++ % 2 == 1;
        if (shared->second == false) return;
      }
      const Text text(row.text);
      for (const Span token : features.tokenizer().tokenize(text)) {
        for (const int32_t bucket : features.buckets_of(text.utf8(token))) ++uses[bucket];
      }
    });
    std::erase_if(held_out, [&](const io::Row& row) { return calibrates[row.text] == true; });
    return uses;
  }

  /// Rules do not change, and would only hide what the networks lose.
  quantize::Finding compare_networks(const Annotator& original, const Annotator& rewritten,
                                     const std::vector<io::Row>& rows) {
    AnnotatorSession before(original);
    AnnotatorSession after(rewritten);
    uint64_t entities = 0;
    uint64_t kept_entities = 0;
    uint64_t new_entities = 0;
    for (const io::Row& row : rows) {
      const std::vector<AnnotatedSpan> expected =
          in_context(row.place, [&] { return before.annotate(row.text); });
      const std::vector<AnnotatedSpan> found = after.annotate(row.text);
      const size_t kept = std::ranges::count_if(found, [&](const AnnotatedSpan& entity) {
        const auto match = std::ranges::lower_bound(expected, entity.span.start, {},
                                                    [](const AnnotatedSpan& one) { return one.span.start; });
        return match != expected.end() && match->span == entity.span && match->label == entity.label;
      });
      changed_texts_ += kept != expected.size() || kept != found.size();
      entities += expected.size();
      kept_entities += kept;
      new_entities += found.size() - kept;
      reporter_.progress("Comparing", ++texts_, rows.size());
    }
    return {
        "entities",
        fmt::format(R"({{"original": {}, "kept": {}, "new": {}}})", entities, kept_entities, new_entities),
        "networks' entities", fmt::format("{} of {} kept, {} new", kept_entities, entities, new_entities)};
  }

  /// Throws if too many texts changed their answer. The built-in ones are too few to give a percentage.
  quantize::Finding checked_agreement() const {
    const double drop = 100.0 * changed_texts_ / texts_;
    io::JsonWriter json;
    json.begin_object().field("rows", texts_);
    if (common_.data.empty()) {
      const std::string text =
          fmt::format("{} of {} built-in inputs changed their answer", changed_texts_, texts_);
      if (drop > limit_) {
        fail(ErrorCode::CheckFailed,
             "{}, so nothing was written; keep more bits or rows, measure on your own rows with --data FILE, "
             "or accept the loss with --max-drop {}",
             text, (100 * changed_texts_ + texts_ - 1) / texts_);
      }
      reporter_.note("Give --data FILE to measure the agreement with the original on your own text.");
      json.field("changed", changed_texts_).field("measure", "same answer");
      return {"smoke_test", json.end_object().text(), "smoke test", text};
    }
    if (drop > limit_) {
      fail(ErrorCode::CheckFailed,
           "{:.2f}% of the texts get another answer, over the limit of {}%, so nothing was written; keep "
           "more bits or rows, or accept it with --max-drop",
           drop, limit_);
    }
    const double share = static_cast<double>(texts_ - changed_texts_) / texts_;
    json.field("agreement", share).field("changed", changed_texts_).field("drop", drop);
    return {"agreement", json.field("data", common_.data).end_object().text(), "agreement",
            fmt::format("{:.2f}% of {} texts get the same answer", 100 * share, texts_)};
  }

  const std::string& path_;
  const quantize::QuantizationOptions& common_;
  const ShrinkOptions& options_;
  Reporter& reporter_;
  /// Points out of 100.
  double limit_ = common_.max_drop.value_or(quantize::kUsualDisagreement);
  uint64_t texts_ = 0;
  uint64_t changed_texts_ = 0;
};

}  // namespace

ShrunkModel quantize_android_model(const Bytes& file, const std::string& path,
                                   const quantize::QuantizationOptions& common, const ShrinkOptions& options,
                                   Reporter& reporter) {
  AndroidRewrite rewrite(path, common, options, reporter);
  return kAnnotatorFile.marks(file.view()) ? rewrite.of_annotator(file.aligned(kWireAlignment))
                                           : rewrite.of_language_identifier(file);
}

}  // namespace textlite::android
