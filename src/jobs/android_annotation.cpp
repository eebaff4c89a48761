#include "jobs/android_annotation.h"

#include <charconv>
#include <ctime>
#include <exception>

#include "android/annotator/annotator.h"
#include "android/rules/calendar.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/thread_pool.h"
#include "base/utf8.h"
#include "evaluate/examples.h"
#include "jobs/json_writer.h"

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

/// Answers for one text at a time.
class AnnotationWorker {
 public:
  struct Answer {
    std::vector<Annotation> annotations;
    std::vector<std::string_view> abandoned_rules;
    std::exception_ptr error;
  };

  AnnotationWorker(const android::Annotator& annotator, const android::DateContext& dates,
                   const AnnotateOptions& options)
      : session_(annotator, dates), calendar_(dates), options_(options) {}

  Answer answer(const data::Row& row) {
    Answer answer;
    try {
      in_context(row.place, [&] { fill(row.text, answer); });
    } catch (const Error&) {
      answer.error = std::current_exception();
    }
    return answer;
  }

 private:
  void fill(const std::string& utf8, Answer& answer) {
    if (const size_t byte = utf8::find_invalid(utf8); byte != std::string::npos) {
      fail(ErrorCode::BadInput, "it is not UTF-8 at byte {}; convert it, or use --input FILE --encoding NAME",
           byte + 1);
    }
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
    constexpr const char* kGranularities[] = {"", "year", "month", "week", "day", "hour", "minute", "second"};
    Annotation annotation{std::string(entity.label),
                          std::string(text.utf8(entity.span)),
                          entity.span,
                          entity.score,
                          entity.priority,
                          kGranularities[static_cast<int>(entity.granularity)]};
    for (const int64_t time : entity.times) annotation.times.push_back({time, calendar_.format(time)});
    return annotation;
  }

  android::AnnotatorSession session_;
  android::Calendar calendar_;
  const AnnotateOptions& options_;
};

}  // namespace

void annotate(const AnnotateOptions& options, Reporter& reporter,
              FunctionRef<void(const std::vector<std::vector<Annotation>>&)> receive) {
  const android::DateContext dates = date_context_of(options);
  const Bytes file = map_file(options.model);
  const auto annotator = in_context(options.model, [&] {
    return android::Annotator(file, options.no_rules ? android::UseRules::No : android::UseRules::Yes);
  });
  if (options.no_rules && annotator.table() == nullptr) {
    reporter.warn("this model has only rules, so with --no-rules it finds nothing");
  }
  ThreadPool threads(options.texts.size() == 1 ? 1 : options.threads);
  std::vector<std::unique_ptr<AnnotationWorker>> workers;
  while (workers.size() < threads.threads())
    workers.push_back(std::make_unique<AnnotationWorker>(annotator, dates, options));

  const auto answer_rows = [&](std::span<const data::Row> rows) {
    std::vector<AnnotationWorker::Answer> answers(rows.size());
    threads.for_each(std::ssize(rows),
                     [&](int64_t row, int thread) { answers[row] = workers[thread]->answer(rows[row]); });
    std::vector<std::vector<Annotation>> batch;
    for (AnnotationWorker::Answer& answer : answers) {
      if (answer.error) break;
      for (const std::string_view label : answer.abandoned_rules) {
        reporter.warn(
            fmt::format("{}: a rule for '{}' passed its time limit, so such entities may be missing",
                        rows[batch.size()].place, label));
      }
      batch.push_back(std::move(answer.annotations));
    }
    receive(batch);
    if (batch.size() < rows.size()) std::rethrow_exception(answers[batch.size()].error);
  };
  if (options.input.empty()) {
    std::vector<data::Row> rows;
    for (const std::string& text : options.texts)
      rows.push_back({.place = fmt::format("text {}", rows.size() + 1), .text = text});
    return answer_rows(rows);
  }
  data::Reader reader(options.input, {}, options.columns);
  evaluate::for_each_batch(reader, answer_rows);
}

std::string annotations_json(const std::vector<Annotation>& annotations) {
  JsonWriter json;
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
