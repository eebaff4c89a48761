#include "tools/jobs/android_annotation.h"

#include <charconv>
#include <ctime>
#include <exception>

#include "android/runtime/annotator/granularity_names.h"
#include "android/runtime/rules/calendar.h"
#include "device/base/error.h"
#include "tools/io/json_writer.h"
#include "tools/io/option_checks.h"
#include "tools/jobs/text_source.h"

namespace textlite::jobs {
namespace {

android::DateContext date_context_of(const AnnotateOptions& options) {
  android::DateContext context{options.locales, options.time_zone, int64_t{1000} * std::time(nullptr)};
  android::Calendar calendar(context);
  const std::string& time = options.reference_time;
  if (time.empty()) return context;
  const auto [end, error] =
      std::from_chars(time.data(), time.data() + time.size(), context.reference_time_ms);
  if (error == std::errc() && end == time.data() + time.size()) return context;
  const std::optional<int64_t> parsed = calendar.parse(time);
  if (!parsed) {
    fail(ErrorCode::Usage,
         "--reference-time: '{}' is not a time; write 2019-06-08T13:20, or milliseconds since 1970", time);
  }
  context.reference_time_ms = *parsed;
  return context;
}

}  // namespace

/// Answers for one text at a time.
class BatchAnnotator::Worker {
 public:
  struct Answer {
    std::vector<Annotation> annotations;
    std::vector<std::string_view> abandoned_rules;
    std::exception_ptr error;
  };

  Worker(const android::Annotator& annotator, const android::DateContext& dates,
         const AnnotateOptions& options)
      : session_(annotator, dates), calendar_(dates), options_(options) {}

  Answer answer(const io::Row& row) {
    Answer answer;
    try {
      in_place_of(row, [&] { fill(row.text, answer); });
    } catch (const Error&) {
      answer.error = std::current_exception();
    }
    return answer;
  }

 private:
  void fill(const std::string& utf8, Answer& answer) {
    const android::Text text(utf8);
    const std::optional<android::Span> span = options_.select ? options_.select : options_.classify;
    if (span && !text.whole().contains(*span)) {
      fail(ErrorCode::BadInput,
           "the span {}:{} lies outside the text, which has {} characters; offsets count code points from 0",
           span->start, span->end, text.whole().size());
    }
    if (span && span->empty()) {
      fail(ErrorCode::BadInput, "the span {}:{} is empty; END is exclusive, so one character is {}:{}",
           span->start, span->end, span->start, span->start + 1);
    }

    std::vector<android::Entity> entities;
    if (options_.select) {
      const android::Span selection = session_.select(utf8, *options_.select);
      answer.abandoned_rules = session_.abandoned_rules();
      entities.push_back(session_.classify(utf8, selection).value_or(android::Entity{selection}));
    } else if (!options_.classify) {
      entities = session_.annotate(utf8);
    } else if (std::optional<android::Entity> entity = session_.classify(utf8, *options_.classify)) {
      entities.push_back(std::move(*entity));
    }
    if (answer.abandoned_rules.empty()) answer.abandoned_rules = session_.abandoned_rules();
    for (const android::Entity& entity : entities) answer.annotations.push_back(annotation_of(text, entity));
  }

  Annotation annotation_of(const android::Text& text, const android::Entity& entity) {
    Annotation annotation{
        std::string(entity.label), std::string(text.utf8(entity.span)),     entity.span, entity.score,
        entity.priority,           std::string(name_of(entity.granularity))};
    for (const int64_t time : entity.times) annotation.times.push_back({time, calendar_.format(time)});
    return annotation;
  }

  android::AnnotatorSession session_;
  android::Calendar calendar_;
  AnnotateOptions options_;
};

std::unique_ptr<const android::Annotator> load_annotator(const Bytes& file, const std::string& path,
                                                         bool no_rules, Reporter& reporter) {
  auto annotator = in_context(path, [&] {
    return std::make_unique<const android::Annotator>(
        file, no_rules ? android::UseRules::No : android::UseRules::Yes);
  });
  if (no_rules && annotator->table() == nullptr) {
    reporter.warn("this model has only rules, so with --no-rules it finds nothing");
  }
  return annotator;
}

BatchAnnotator::BatchAnnotator(const android::Annotator& annotator, const AnnotateOptions& options)
    : threads_(options.threads) {
  io::require_usage(!options.select || !options.classify, "give --select or --classify, not both");
  const android::DateContext dates = date_context_of(options);
  while (workers_.size() < threads_.threads())
    workers_.push_back(std::make_unique<Worker>(annotator, dates, options));
}

BatchAnnotator::~BatchAnnotator() = default;

void BatchAnnotator::annotate(std::span<const io::Row> rows, Reporter& reporter,
                              FunctionRef<void(std::vector<Annotation>&&)> receive) {
  std::vector<Worker::Answer> answers(rows.size());
  threads_.for_each(std::ssize(rows), [&](int64_t row, int thread) {
    answers[row] = workers_[thread]->answer(rows[row]);
    reporter.poll();
  });
  for (size_t row = 0; row < rows.size(); ++row) {
    if (answers[row].error) std::rethrow_exception(answers[row].error);
    for (const std::string_view label : answers[row].abandoned_rules) {
      reporter.warn(fmt::format("{}: a rule for '{}' passed its time limit, so such entities may be missing",
                                rows[row].place.empty() ? "text 1" : rows[row].place, label));
    }
    receive(std::move(answers[row].annotations));
  }
}

std::string to_json(const std::vector<Annotation>& annotations) {
  io::JsonWriter json;
  json.begin_object().key("entities").begin_array();
  for (const Annotation& annotation : annotations) {
    json.begin_object().field("label", annotation.label).field("text", annotation.text);
    json.field("start", annotation.span.start).field("end", annotation.span.end);
    json.field("score", annotation.score).field("priority", annotation.priority);
    if (!annotation.times.empty()) {
      json.field("granularity", annotation.granularity).key("times").begin_array();
      for (const Annotation::Time& time : annotation.times) {
        json.begin_object().field("epoch_ms", time.epoch_ms).field("iso", time.iso).end_object();
      }
      json.end_array();
    }
    json.end_object();
  }
  return json.end_array().end_object().text();
}

}  // namespace textlite::jobs
