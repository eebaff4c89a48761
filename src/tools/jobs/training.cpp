#include "tools/jobs/training.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tflite/reader.h"
#include "device/tokenize/unicode.h"
#include "tools/io/json_writer.h"
#include "tools/io/source.h"
#include "tools/train/trainers.h"
#include "tools/write/tflite_writer.h"

namespace textlite::jobs {
namespace {

constexpr int64_t kUsualMaxBytes = 5'000'000;
constexpr size_t kConfusionsInJson = 100;

void check_train_options(const TrainOptions& options) {
  using quantize::Mode;
  const bool has_encoder = !options.encoder.name.empty();
  io::protect_inputs(options.output, {options.data});
  if (io::is_one_of(io::extension_of(options.output), {".csv", ".tsv", ".txt", ".json", ".jsonl"})) {
    fail(ErrorCode::Usage, "the model would be written over {}; give one data file, and then NAME.tflite",
         options.output);
  }
  if (options.identifies_languages && (has_encoder || options.target == TrainTarget::LiteRt)) {
    fail(ErrorCode::Usage, "a language identifier reads character n-grams; leave out --encoder and --target");
  }
  if (!has_encoder &&
      (options.mode == Mode::None || options.mode == Mode::Fp16 || options.mode == Mode::Int8x16)) {
    fail(ErrorCode::Usage, "n-gram tables are stored in at most 8 bits; give --quantize int8, int4 or auto");
  }
}

train::Trained fit_model(const TrainOptions& options, train::Corpus& corpus, ThreadPool& threads,
                         Reporter& reporter) {
  if (!options.encoder.name.empty()) {
    return train::train_on_encoder({options.encoder, options.mode, options.max_bytes,
                                    options.target == TrainTarget::MediaPipe, options.threads},
                                   {train::Objective(corpus), threads, reporter, options.seed});
  }
  train::SizeLimits limits{options.max_bytes.value_or(kUsualMaxBytes), options.max_bytes.has_value()};
  if (options.mode != quantize::Mode::Auto) limits.block = options.mode == quantize::Mode::Int4 ? 2 : 1;
  if (options.identifies_languages)
    return train::train_language_identifier(corpus, limits, threads, options.seed, reporter);
  const std::unique_ptr<train::Target> target = options.target == TrainTarget::LiteRt
                                                    ? train::word_target(corpus, reporter)
                                                    : train::character_target(corpus, threads, reporter);
  const train::Objective objective(corpus);
  return train::train_classifier(*target, limits, {objective, threads, reporter, options.seed});
}

void write_validation(const train::Report& report, io::JsonWriter& json) {
  json.begin_object().field("rows", report.rows).field("metric", report.metric).key("value");
  report.rows > 0 ? json.value(report.value) : json.null();
  evaluate::write_json(report.labels, json.key("labels"));
  json.key("confusions").objects(io::at_most(kConfusionsInJson, report.confusions), [&](const auto& each) {
    json.field("label", each.label).field("taken_for", each.taken_for).field("rows", each.rows);
  });
  json.end_object();
}

}  // namespace

TrainResult train_model(const TrainOptions& options, Reporter& reporter) {
  check_train_options(options);
  const Stopwatch stopwatch;
  OutputFile file(options.output);
  train::Corpus corpus = train::read_corpus(options.data, options.columns, reporter);
  TrainResult result{.output = options.output,
                     .rows = corpus.texts.size(),
                     .skipped_rows = corpus.skipped_rows,
                     .multi_label = corpus.multi_label};
  const double read_seconds = stopwatch.seconds();

  for (std::string& text : corpus.texts) {
    if (!tokenize::is_surely_nfc(text)) text = tokenize::to_nfc(text);
  }
  ThreadPool threads(options.threads);
  train::Trained trained = fit_model(options, corpus, threads, reporter);
  if (trained.report.rows == 0)
    reporter.warn(
        "there are too few different texts to hold any out, so the model is not measured; add more");

  const Stopwatch writing;
  write_tflite(trained.model, file);
  if (options.max_bytes && std::cmp_greater(file.size(), *options.max_bytes)) {
    fail(ErrorCode::BadInput, "the smallest model takes {} bytes; give a --max-size of at least that",
         file.size());
  }
  const Bytes written = file.read_back();
  train::check_trained_file(written, corpus, trained.expected);
  result.runs_on =
      inspect::where_it_runs(read_tflite(written), options.output, options.target == TrainTarget::MediaPipe,
                             {options.data, options.columns, options.threads}, reporter);
  result.bytes = file.size();
  reporter.poll();
  file.commit();

  result.labels = corpus.label_count();
  result.validation = std::move(trained.report);
  result.ngrams = trained.settings;
  result.ngram_unit = options.target == TrainTarget::LiteRt ? "words" : "characters";
  result.fit_seconds = read_seconds + trained.fit_seconds + writing.seconds();
  result.seconds = stopwatch.seconds();
  return result;
}

std::string to_json(const TrainResult& result) {
  io::JsonWriter json;
  json.begin_object().field("output", result.output).field("bytes", result.bytes);
  json.field("rows", result.rows).field("skipped_rows", result.skipped_rows);
  json.field("label_count", result.labels).field("multi_label", result.multi_label);
  write_validation(result.validation, json.key("validation"));
  if (const auto& chosen = result.ngrams) {
    json.key("ngrams").begin_object().field("unit", result.ngram_unit);
    json.field("shortest", chosen->ngrams.shortest).field("longest", chosen->ngrams.longest);
    json.field("dimensions", chosen->fit.width).field("bits", 8 / chosen->block);
    json.field("pruned", chosen->pruned).field("epochs", chosen->fit.epochs).end_object();
  }
  result.runs_on.add_to(json);
  return json.field("fit_seconds", result.fit_seconds).field("seconds", result.seconds).end_object().text();
}

int64_t parse_size(const std::string& text) {
  static constexpr std::pair<std::string_view, double> kUnits[] = {
      {"", 1},     {"b", 1},        {"k", 1e3}, {"kb", 1e3}, {"kib", 0x1p10}, {"m", 1e6},
      {"mb", 1e6}, {"mib", 0x1p20}, {"g", 1e9}, {"gb", 1e9}, {"gib", 0x1p30}};
  const size_t digits = std::min(text.find_first_not_of("0123456789. "), text.size());
  const double number = io::parse_number(text.substr(0, digits)).value_or(0);
  for (const auto& [unit, bytes] : kUnits) {
    if (number > 0 && utf8::fold_case(text.substr(digits)) == unit)
      return std::llround(std::min(number * bytes, 0x1p40));
  }
  fail(ErrorCode::Usage, "\"{}\" is not a size; write it as 500kB or 1.5MB", text);
}

}  // namespace textlite::jobs
