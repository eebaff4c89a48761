#include "tools/jobs/training.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tflite/reader.h"
#include "device/tokenize/unicode.h"
#include "tools/io/json_writer.h"
#include "tools/io/labels.h"
#include "tools/io/source.h"
#include "tools/train/teacher.h"
#include "tools/train/tuned_tasks.h"
#include "tools/tune/saved_state.h"
#include "tools/write/tflite_writer.h"

namespace textlite::jobs {
namespace {

constexpr double kUsualNoneRate = 0.05;
constexpr size_t kConfusionsInJson = 100;

void check_none_options(const TrainOptions& options) {
  if (options.none_rate && !options.none_label)
    fail(ErrorCode::Usage, "--none-rate is the cost of an answer that --none-label adds; give that too");
  if (!options.none_label) return;
  if (options.task == TrainTask::Languages)
    fail(ErrorCode::Usage, "a language identifier answers 'und' for no language; leave out --none-label");
  if (utf8::find_invalid(*options.none_label) != std::string::npos ||
      io::clean_label(*options.none_label).empty())
    fail(ErrorCode::Usage, "--none-label needs a name in UTF-8, such as 'other'");
  if (const double rate = options.none_rate.value_or(kUsualNoneRate); !(rate >= 0 && rate <= 0.5))
    fail(ErrorCode::Usage, "--none-rate is a share from 0 to 0.5, not {}; for 5%, give 0.05", rate);
}

bool tunes(const TrainOptions& options) { return !options.encoder.name.empty() && !options.is_frozen; }

bool is_tagging(const TrainOptions& options) {
  if (options.task) return options.task == TrainTask::Tagging;
  return tunes(options) && io::is_one_of(io::extension_of(options.data), {".conll", ".iob", ".bio"});
}

void check_tuning_and_teaching(const TrainOptions& options) {
  const bool needs_tuning = is_tagging(options) || options.task == TrainTask::Regression;
  io::require_usage(!options.is_frozen || !options.encoder.name.empty(), "--frozen needs --encoder MODEL");
  io::require_usage(
      tunes(options) || options.tuning == train::TuningOptions(),
      "--epochs, --learning-rate and the other settings of tuning need --encoder MODEL, and no --frozen");
  io::require_usage(tunes(options) || !needs_tuning,
                    "tagging and regression need --encoder MODEL, and no --frozen");
  io::require_usage(options.unlabelled.empty() || !options.teacher.empty(),
                    "--unlabelled needs --teacher MODEL, to label its texts");
  io::require_usage(options.teacher.empty() || (!needs_tuning && options.task != TrainTask::Languages),
                    "--teacher is for text classification alone");
  io::require_usage(!options.none_label || !needs_tuning, "--none-label is for text classification alone");
  train::check_tuning_options(options.tuning);
}

void check_train_options(const TrainOptions& options) {
  using quantize::Mode;
  const bool has_encoder = !options.encoder.name.empty();
  io::protect_inputs(options.output, {options.data, options.encoder.name, options.teacher, options.unlabelled,
                                      options.languages.priors});
  check_tuning_and_teaching(options);
  check_none_options(options);
  if (io::is_one_of(io::extension_of(options.output), {".csv", ".tsv", ".txt", ".json", ".jsonl"})) {
    fail(ErrorCode::Usage, "the model would be written over {}; give one data file, and then NAME.tflite",
         options.output);
  }
  if (options.task == TrainTask::Languages && (has_encoder || options.target == TrainTarget::LiteRt)) {
    fail(ErrorCode::Usage, "a language identifier reads character n-grams; leave out --encoder and --target");
  }
  io::require_usage(options.task == TrainTask::Languages || options.languages.is_empty(),
                    "--word-lists and --priors need --task language-identification");
  if (!has_encoder &&
      (options.mode == Mode::None || options.mode == Mode::Fp16 || options.mode == Mode::Int8x16)) {
    fail(ErrorCode::Usage, "n-gram tables are stored in at most 8 bits; give --quantize int8, int4 or auto");
  }
}

std::string state_folder(const TrainOptions& options) { return options.output + ".resume"; }

train::Trained fit_encoder(const TrainOptions& options, const train::TaggedCorpus& data, ThreadPool& threads,
                           Reporter& reporter) {
  const train::Corpus& corpus = data.corpus;
  const train::EncoderOptions encoder{options.encoder, options.mode, options.max_bytes,
                                      options.target == TrainTarget::MediaPipe, options.threads};
  train::TuningOptions tuning = options.tuning;
  tuning.state_folder = state_folder(options);
  const train::Objective objective(corpus);
  const train::FitContext context{objective, threads, reporter, options.seed};
  if (is_tagging(options)) return train::train_tagger(data, encoder, tuning, context);
  if (corpus.pairs.empty() && !corpus.has_scores)
    return train::train_on_encoder(encoder, tunes(options) ? std::optional(tuning) : std::nullopt, context);
  io::require_usage(!options.none_label, "--none-label is for rows of one text, and these are pairs");
  io::require_usage(corpus.column_count() == 1, "pairs and regression read one --text-column; give only one");
  return train::train_scorer(encoder, tuning, context);
}

train::Trained fit_ngrams(const TrainOptions& options, train::Corpus& corpus, ThreadPool& threads,
                          Reporter& reporter) {
  train::SizeLimits limits{options.max_bytes.value_or(train::kUsualMaxBytes), options.max_bytes.has_value()};
  if (options.mode != quantize::Mode::Auto) limits.block = options.mode == quantize::Mode::Int4 ? 2 : 1;
  if (options.task == TrainTask::Languages) {
    if (corpus.multi_label) fail(ErrorCode::BadInput, "to identify languages, give each row exactly one");
    if (limits.max_bytes >= languages::kSmallestIdentifierBytes || !options.languages.is_empty())
      return languages::train_identifier(corpus, options.languages, limits, threads, options.seed, reporter);
    reporter.note(fmt::format("Under {} kB the model is a plain classifier, which does not learn 'und'.",
                              languages::kSmallestIdentifierBytes / 1000));
  }
  return train::train_classifier(limits, {train::Objective(corpus), threads, reporter, options.seed});
}

/// Whether any of a file's first rows has a label. Standard input cannot be read twice, so it must.
bool has_labels(const TrainOptions& options) {
  if (options.data == options.unlabelled) return false;
  if (options.data == "-") return true;
  constexpr int kRowsToTell = 100;
  io::Reader reader(options.data, {.pair = io::Need::IfPresent, .labels = io::Need::IfPresent},
                    options.columns);
  io::Row row;
  for (int index = 0; index < kRowsToTell && reader.next(row); ++index) {
    if (row.is_labelled || !row.labels.empty()) return true;
  }
  return false;
}

train::Corpus read_labelled_rows(const TrainOptions& options, Reporter& reporter) {
  train::CorpusOptions wanted{.none_rate = options.none_rate.value_or(kUsualNoneRate),
                              .allows_lone_rows = !options.encoder.name.empty() || !options.teacher.empty(),
                              .allows_pairs = tunes(options),
                              .has_scores = options.task == TrainTask::Regression};
  if (!options.task && tunes(options) && options.teacher.empty() && !options.none_label)
    wanted.has_scores.reset();
  if (options.none_label) wanted.none_label = io::clean_label(*options.none_label);
  return train::read_corpus(options.data, options.columns, wanted, reporter);
}

train::Corpus read_taught_rows(const TrainOptions& options, train::Teacher& teacher, Reporter& reporter) {
  if (has_labels(options)) {
    train::Corpus corpus = read_labelled_rows(options, reporter);
    teacher.teach(corpus, {options.unlabelled}, options.columns, tunes(options));
    return corpus;
  }
  train::Corpus corpus = teacher.empty_corpus();
  if (options.none_label) {
    corpus.none_label = io::clean_label(*options.none_label);
    corpus.none_rate = options.none_rate.value_or(kUsualNoneRate);
    io::require_usage(std::ranges::count(corpus.names, *corpus.none_label) == 0,
                      "the teacher gives that label already; leave out --none-label");
  }
  teacher.teach(corpus, {options.data, options.unlabelled == options.data ? "" : options.unlabelled},
                options.columns, tunes(options));
  reporter.note("The data has no labels, so the held-out rows measure the agreement with the teacher.");
  return corpus;
}

train::TaggedCorpus read_training_data(const TrainOptions& options, Reporter& reporter) {
  if (is_tagging(options)) return train::read_tagged_corpus(options.data, options.columns, reporter);
  std::optional<train::Teacher> teacher;
  if (!options.teacher.empty()) {
    teacher.emplace(CheckpointSource{.name = options.teacher, .cache_dir = options.encoder.cache_dir},
                    options.threads, reporter);
  }
  train::Corpus corpus =
      teacher ? read_taught_rows(options, *teacher, reporter) : read_labelled_rows(options, reporter);
  for (std::string& text : corpus.texts) {
    if (!tokenize::is_surely_nfc(text)) text = tokenize::to_nfc(text);
  }
  // An encoder knows words already, and a none label is to reject texts like the mixed ones.
  if (teacher && options.encoder.name.empty() && !corpus.none_label && corpus.column_count() == 1)
    teacher->teach_words(corpus, options.seed);
  // `langid` takes plain texts, and to a model of letters the separator is a space.
  if (options.task == TrainTask::Languages) corpus.columns.texts.clear();
  return {std::move(corpus)};
}

void warn_about_report(const train::Report& report, const train::Corpus& corpus, Reporter& reporter) {
  if (report.rows == 0) {
    reporter.warn(fmt::format(
        "there are too few different texts to hold any out, so the model is not measured{}; add more",
        corpus.none_label ? " and --none-rate is only a guess" : ""));
  }
  if (static_cast<double>(report.rejected_rows) >
      corpus.none_rate * static_cast<double>(report.known_rows) + 1) {
    reporter.warn(
        fmt::format("{} of {} held-out texts were as unfamiliar as junk, and so got the none label, which is "
                    "more than --none-rate allows; add rows",
                    report.rejected_rows, report.known_rows));
  }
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

void write_tuning(const train::TuningSummary& tuning, io::JsonWriter& json) {
  const tune::Recipe& recipe = tuning.recipe;
  json.begin_object()
      .field("kept", tuning.is_kept)
      .field("recipe", recipe.contrasts_pairs ? "pairs" : "plain");
  json.field("epochs", recipe.last_epoch.value_or(recipe.epochs)).field("batch_size", recipe.batch_size);
  json.field("learning_rate", recipe.rate).field("epoch_seconds", tuning.epoch_seconds);
  json.field("precision", recipe.precision == tune::Precision::Float32 ? "float32" : "bfloat16");
  json.field("quantize", name_of(tuning.size.mode))
      .field("layers", tuning.size.layers)
      .field("tokens", tuning.size.tokens);
  json.field("tuned", tuning.tuned_value);
  if (tuning.frozen_value) json.field("frozen", *tuning.frozen_value);
  if (tuning.ngram_value) json.field("ngrams", *tuning.ngram_value);
  json.end_object();
}

}  // namespace

TrainResult train_model(const TrainOptions& options, Reporter& reporter) {
  check_train_options(options);
  const Stopwatch stopwatch;
  OutputFile file(options.output);
  train::TaggedCorpus data = read_training_data(options, reporter);
  train::Corpus& corpus = data.corpus;
  TrainResult result{.output = options.output,
                     .rows = corpus.given_rows(),
                     .skipped_rows = corpus.skipped_rows,
                     .multi_label = corpus.multi_label};
  const double read_seconds = stopwatch.seconds();

  ThreadPool threads(options.threads);
  train::Trained trained = options.encoder.name.empty() ? fit_ngrams(options, corpus, threads, reporter)
                                                        : fit_encoder(options, data, threads, reporter);
  warn_about_report(trained.report, corpus, reporter);

  const Stopwatch writing;
  write_tflite(trained.model, file);
  quantize::check_file_size(file.size(), options.max_bytes);
  const Bytes written = file.read_back();
  train::check_trained_file(written, corpus, trained.expected);
  result.runs_on =
      inspect::where_it_runs(read_tflite(written), options.output, options.target == TrainTarget::MediaPipe,
                             {options.data, options.columns, options.threads}, reporter);
  result.bytes = file.size();
  reporter.poll();
  file.commit();
  if (trained.tuning) tune::remove_saved_states(state_folder(options));

  result.labels = corpus.has_scores ? 1 : static_cast<int32_t>(corpus.answers().size());
  result.task = is_tagging(options) ? TrainTask::Tagging
                : corpus.has_scores ? TrainTask::Regression
                                    : options.task.value_or(TrainTask::Classification);
  result.has_pairs = !corpus.pairs.empty();
  result.taught_rows = corpus.given_rows() - std::min(corpus.first_taught_row, corpus.given_rows());
  result.tuning = trained.tuning;
  result.columns = corpus.columns;
  result.none_label = corpus.none_label;
  result.none_rate = corpus.none_rate;
  result.validation = std::move(trained.report);
  result.ngrams = trained.settings;
  result.fit_seconds = read_seconds + trained.fit_seconds + writing.seconds();
  result.seconds = stopwatch.seconds();
  return result;
}

std::string to_json(const TrainResult& result) {
  io::JsonWriter json;
  json.begin_object().field("output", result.output).field("bytes", result.bytes);
  json.field("rows", result.rows).field("skipped_rows", result.skipped_rows);
  json.field("label_count", result.labels).field("multi_label", result.multi_label);
  json.key("text_columns").array(result.columns.texts).key("unused_columns").array(result.columns.unused);
  write_validation(result.validation, json.key("validation"));
  if (result.none_label) {
    json.key("none").begin_object().field("label", *result.none_label).field("rate", result.none_rate);
    json.field("known_rows", result.validation.known_rows);
    json.field("rejected_rows", result.validation.rejected_rows).end_object();
  }
  if (const auto& chosen = result.ngrams) {
    json.key("ngrams").begin_object().field("unit", chosen->ngrams.of_words ? "words" : "characters");
    json.field("kind", chosen->is_index ? "index" : "embeddings");
    json.field("shortest", chosen->ngrams.shortest).field("longest", chosen->ngrams.longest);
    json.field("dimensions", chosen->fit.width).field("bits", 8 / chosen->block);
    json.field("pruned", chosen->pruned).field("epochs", chosen->fit.epochs).end_object();
  }
  if (result.taught_rows > 0) json.field("taught_rows", result.taught_rows);
  if (result.tuning) write_tuning(*result.tuning, json.key("tuning"));
  result.runs_on.add_to(json);
  return json.field("fit_seconds", result.fit_seconds).field("seconds", result.seconds).end_object().text();
}

}  // namespace textlite::jobs
