#include "android/tools/quantization.h"

#include <unordered_map>

#include "android/runtime/annotator/annotator.h"
#include "android/runtime/annotator/classifier.h"
#include "android/runtime/language/identifier.h"
#include "android/tools/rewrite.h"
#include "device/base/error.h"

namespace textlite::android {
namespace {

struct AndroidAgreement {
  uint64_t texts = 0;
  uint64_t same_texts = 0;
  uint64_t entities = 0;
  uint64_t kept_entities = 0;
  uint64_t new_entities = 0;

  double share() const { return static_cast<double>(same_texts) / texts; }
  /// Points out of 100.
  double drop() const { return 100.0 * (texts - same_texts) / texts; }
};

struct RewrittenAndroidFile {
  Bytes file;
  std::vector<quantize::Finding> findings;
  AndroidAgreement agreement;
};

/// What the user asked for.
class AndroidRewrite {
 public:
  AndroidRewrite(const std::string& path, const quantize::QuantizationOptions& common,
                 const ShrinkOptions& options, Reporter& reporter)
      : path_(path), common_(common), options_(options), reporter_(reporter) {
    if (common.fallback_to_float || !common.trim_vocabulary.empty() || common.inputs_type != DType::Float32 ||
        common.outputs_type != DType::Float32) {
      fail(ErrorCode::Usage,
           "--fallback-to-float, --trim-vocabulary, --inputs-type and --outputs-type are for .tflite files");
    }
    if (common.max_drop && common.data.empty())
      fail(ErrorCode::Usage, "--max-drop needs --data FILE to measure on");
    if (options.has_mode && options.bits) fail(ErrorCode::Usage, "give --quantize or --bits, not both");
    if (options.bits && (*options.bits < 1 || *options.bits > 8))
      fail(ErrorCode::Usage, "--bits is from 1 to 8");
    if (options.prune && !(*options.prune >= 0 && *options.prune < 1)) {
      fail(ErrorCode::Usage, "--prune is the share of rows to drop, from 0 to below 1, such as 0.5");
    }
    if (!common.calibration_dataset.empty() && !options.prune) {
      reporter.warn("--calibration-dataset has no effect on an Android model without --prune");
    }
  }

  RewrittenAndroidFile of_language_identifier(const Bytes& file) const {
    const LanguageTypes types = language_types();
    const auto original = in_context(path_, [&] { return LangIdModel(file); });
    RewrittenAndroidFile result{in_context(path_, [&] { return rewrite_language_identifier(file, types); })};
    const LangIdModel rewritten(result.file);
    if (types.embeddings) warn_of_other_types(rewritten.network(), *types.embeddings);

    LangIdModel::Scratch scratch;
    for_each_row(common_.data, "Comparing", [&](const io::Row& row) {
      ++result.agreement.texts;
      result.agreement.same_texts +=
          original.identify(row.text, scratch) == rewritten.identify(row.text, scratch);
    });
    return result;
  }

  RewrittenAndroidFile of_annotator(const Bytes& file) const {
    TableChanges changes{annotator_bits(), options_.prune.value_or(0)};
    const auto original = in_context(path_, [&] { return Annotator(file, UseRules::No); });
    if (original.table() == nullptr)
      fail(ErrorCode::BadInput, "{}: it has only rules, and no table to shrink", path_);
    in_context(path_, [&] { check_rules(file); });
    std::vector<io::Row> held_out;
    for_each_row(common_.data, "Reading", [&](const io::Row& row) { held_out.push_back(row); });
    if (changes.prune > 0) changes.bucket_uses = count_bucket_uses(original, held_out);
    RewrittenAndroidFile result{
        in_context(path_, [&] { return rewrite_annotator(file, *original.table(), changes); })};
    const Annotator rewritten(result.file, UseRules::No);

    const ngrams::Matrix& before = original.table()->matrix();
    const ngrams::Matrix& after = rewritten.table()->matrix();
    result.findings = {
        {"bits", std::to_string(after.bits), "bits", fmt::format("{} -> {}", before.bits, after.bits)},
        {"table_rows", std::to_string(after.rows), "table rows",
         fmt::format("{} -> {}", before.rows, after.rows)}};
    result.agreement = compare_networks(original, rewritten, held_out);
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

  /// They are copied as they are, and damage should not pass into a new file.
  static void check_rules(const Bytes& file) { const Annotator with_rules(file); }

  void warn_of_other_types(const ngrams::Network& network, ngrams::MatrixType wanted) const {
    for (const ngrams::EmbeddingTable& table : network.tables()) {
      if (table.matrix.type == wanted) continue;
      reporter_.warn(
          fmt::format("a table of {} columns has 8 bits, since 4 need an even number", table.matrix.columns));
    }
  }

  void for_each_row(const std::string& path, std::string_view step,
                    FunctionRef<void(const io::Row&)> receive) const {
    if (path.empty()) return;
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
    for_each_row(common_.calibration_dataset, "Counting n-grams", [&](const io::Row& row) {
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
  AndroidAgreement compare_networks(const Annotator& original, const Annotator& rewritten,
                                    const std::vector<io::Row>& rows) const {
    AnnotatorSession before(original);
    AnnotatorSession after(rewritten);
    AndroidAgreement agreement;
    for (const io::Row& row : rows) {
      const std::vector<AnnotatedSpan> expected =
          in_context(row.place, [&] { return before.annotate(row.text); });
      const std::vector<AnnotatedSpan> found = after.annotate(row.text);
      const size_t kept = std::ranges::count_if(found, [&](const AnnotatedSpan& entity) {
        const auto match = std::ranges::lower_bound(expected, entity.span.start, {},
                                                    [](const AnnotatedSpan& one) { return one.span.start; });
        return match != expected.end() && match->span == entity.span && match->label == entity.label;
      });
      ++agreement.texts;
      agreement.same_texts += kept == expected.size() && kept == found.size();
      agreement.entities += expected.size();
      agreement.kept_entities += kept;
      agreement.new_entities += found.size() - kept;
      reporter_.progress("Comparing", agreement.texts, rows.size());
    }
    return agreement;
  }

  const std::string& path_;
  const quantize::QuantizationOptions& common_;
  const ShrinkOptions& options_;
  Reporter& reporter_;
};

void add_agreement_findings(const AndroidAgreement& agreement, const std::string& data, bool has_entities,
                            std::vector<quantize::Finding>& findings) {
  io::JsonWriter json;
  json.begin_object().field("rows", agreement.texts).field("agreement", agreement.share());
  json.field("changed", agreement.texts - agreement.same_texts).field("drop", agreement.drop());
  findings.push_back(
      {"agreement", json.field("data", data).end_object().text(), "agreement",
       fmt::format("{:.2f}% of {} texts get the same answer", 100 * agreement.share(), agreement.texts)});
  if (!has_entities) return;
  findings.push_back({"entities",
                      fmt::format(R"({{"original": {}, "kept": {}, "new": {}}})", agreement.entities,
                                  agreement.kept_entities, agreement.new_entities),
                      "networks' entities",
                      fmt::format("{} of {} kept, {} new", agreement.kept_entities, agreement.entities,
                                  agreement.new_entities)});
}

}  // namespace

ShrunkModel quantize_android_model(const Bytes& file, const std::string& path,
                                   const quantize::QuantizationOptions& common, const ShrinkOptions& options,
                                   Reporter& reporter) {
  const AndroidRewrite rewrite(path, common, options, reporter);
  const bool is_annotator = kAnnotatorFile.marks(file.view());
  RewrittenAndroidFile result = is_annotator ? rewrite.of_annotator(file.aligned(kWireAlignment))
                                             : rewrite.of_language_identifier(file);
  if (common.data.empty()) {
    reporter.note("Give --data FILE to measure the agreement with the original on your own text.");
  } else {
    add_agreement_findings(result.agreement, common.data, is_annotator, result.findings);
    const double drop = result.agreement.drop();
    if (const double limit = common.max_drop.value_or(quantize::kUsualDisagreement); drop > limit) {
      fail(
          ErrorCode::CheckFailed,
          "{:.2f}% of the texts get another answer, over the limit of {}%, so nothing was written; keep more "
          "bits or rows, or accept it with --max-drop",
          drop, limit);
    }
  }
  return {result.file, std::move(result.findings)};
}

}  // namespace textlite::android
