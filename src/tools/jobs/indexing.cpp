#include "tools/jobs/indexing.h"

#include <unordered_set>

#include "device/base/mapped_file.h"
#include "device/search/indexer.h"
#include "tools/io/batches.h"
#include "tools/io/documents.h"
#include "tools/io/file_system.h"
#include "tools/io/json_writer.h"
#include "tools/io/option_checks.h"
#include "tools/io/paths.h"

namespace textlite::jobs {
namespace {

using search::IndexSettings;
using search::Segment;

constexpr size_t kSkipsShown = 20;

void check_indexing_options(const IndexingOptions& options) {
  io::require_usage(!options.documents.empty(), "the name of the documents is empty");
  io::require_usage(!options.output.empty() && options.output != "-",
                    "give the index a name, such as help.index");
  const std::string ending =
      utf8::fold_case(options.output.substr(std::min(options.output.rfind('.'), options.output.size())));
  if (io::is_one_of(ending, {".tflite", ".csv", ".tsv", ".json", ".jsonl", ".txt", ".md", ".gz"})) {
    fail(ErrorCode::Usage,
         "'{}' is no name for an index; give MODEL DOCUMENTS OUT, with an OUT such as help.index",
         options.output);
  }
  io::protect_inputs(options.output, {options.model, options.documents});
  io::check_typed_text(options.index.query_prompt.value_or(""));
  io::check_typed_text(options.index.document_prompt.value_or(""));
}

std::optional<Segment> earlier_index(const IndexingOptions& options, const Model& model, Reporter& reporter) {
  if (!options.update) return std::nullopt;
  if (!path_exists(options.output)) {
    reporter.note(fmt::format("There is no {} yet, so every document is embedded.", options.output));
    return std::nullopt;
  }
  const Bytes file = map_file(options.output);
  return in_context(options.output, [&] {
    Segment segment = Segment::open(file, model, io::file_name_of(options.model));
    segment.verify_checksum();
    return segment;
  });
}

search::IndexOptions with_earlier_settings(search::IndexOptions options, const IndexSettings& earlier) {
  if (!options.query_prompt) options.query_prompt = earlier.query_prompt;
  if (!options.document_prompt) options.document_prompt = earlier.document_prompt;
  if (options.language.empty()) options.language = search::code_of(earlier.language);
  if (options.passage_tokens == 0) options.passage_tokens = earlier.passage_tokens;
  return options;
}

/// Hands the sound documents to the indexer, and counts and names the others.
void index_documents(const IndexingOptions& options, const Segment* earlier, search::Indexer& indexer,
                     WrittenIndex& written, Reporter& reporter) {
  constexpr std::string_view kStep = "Indexing documents";
  const uint64_t total = io::count_documents(options.documents, options.columns, options.output);
  uint64_t done = 0;
  std::unordered_set<std::string> ids;
  io::read_documents(
      options.documents, options.columns, options.output, reporter, [&](io::ReadDocument&& read) {
        reporter.progress(kStep, done++, total);
        const search::SearchDocument document{read.row.id.value(), read.row.title, read.row.text};
        if (read.fault.empty()) read.fault = search::fault_in(document);
        if (read.fault.empty() && !ids.emplace(document.id).second)
          read.fault = "an earlier document has that id";
        if (read.fault.empty()) return indexer.add(document);
        const SkippedDocument& skipped = written.skipped.emplace_back(
            SkippedDocument{std::move(read.row.place), std::string(document.id), std::move(read.fault)});
        if (written.skipped.size() > kSkipsShown) return;
        const bool names_id = !skipped.id.empty() && !read.is_file;
        reporter.warn(fmt::format("skipped {}{}: {}", skipped.place,
                                  names_id ? fmt::format(", id '{:.60}'", skipped.id) : "", skipped.reason));
      });
  indexer.flush();
  reporter.progress(kStep, done, done);
  if (written.skipped.size() > kSkipsShown)
    reporter.warn(
        fmt::format("skipped {} more; --json lists them all", written.skipped.size() - kSkipsShown));
  if (ids.empty()) {
    fail(ErrorCode::BadInput,
         "{} has no document to index, so {} was not written; give texts, or a folder of .txt and .md files",
         options.documents == "-" ? "standard input" : options.documents, options.output);
  }
  for (uint32_t number = 0; earlier != nullptr && number < earlier->document_count(); ++number)
    written.removed_documents += !ids.contains(std::string(earlier->document(number).id));
}

/// The earlier index is closed when it returns, since Windows would not replace it.
WrittenIndex write_index_draft(const IndexingOptions& options, search::FileSink& output, Reporter& reporter) {
  Session session(Model::load(options.model), options.threads);
  in_context(options.model, [&] { search::check_embedder(session.model()); });
  const std::optional<Segment> earlier = earlier_index(options, session.model(), reporter);
  IndexSettings settings = search::settings_for(
      session, earlier ? with_earlier_settings(options.index, earlier->settings()) : options.index,
      io::file_name_of(options.model));
  const bool keeps_vectors = earlier && earlier->settings().document_prompt == settings.document_prompt &&
                             earlier->settings().passage_tokens == settings.passage_tokens;
  if (keeps_vectors) settings.centre = earlier->settings().centre;

  search::FileSink scratch(options.output);
  search::SegmentWriter writer(settings, output, scratch);
  search::Indexer indexer(session, writer, reporter);
  for (uint32_t number = 0; keeps_vectors && number < earlier->document_count(); ++number)
    indexer.reuse(*earlier, number);
  WrittenIndex written{.dimensions = settings.centre.size()};
  index_documents(options, earlier ? &*earlier : nullptr, indexer, written, reporter);
  writer.finish();
  written.embedded_passages = indexer.embedded_passages();
  return written;
}

}  // namespace

WrittenIndex write_index(const IndexingOptions& options, Reporter& reporter) {
  check_indexing_options(options);
  search::FileSink output(options.output);
  WrittenIndex written = write_index_draft(options, output, reporter);
  {
    const Segment draft(output.contents());
    written.bytes = draft.file().size();
    written.documents = draft.document_count();
    written.passages = draft.passage_count();
    for (search::StemLanguage language = search::kEnglish; language < search::kLanguageCount; ++language) {
      if (search::has_language(draft.trailer().languages, language))
        written.languages.emplace_back(search::code_of(language));
    }
  }
  output.file.commit();
  return written;
}

std::string to_json(const WrittenIndex& written, const std::string& output) {
  io::JsonWriter json;
  json.begin_object()
      .field("output", output)
      .field("bytes", written.bytes)
      .field("documents", written.documents);
  json.field("passages", written.passages).field("embedded_passages", written.embedded_passages);
  json.field("removed_documents", written.removed_documents).field("dimensions", written.dimensions);
  json.key("languages").array(written.languages);
  json.key("skipped").objects(written.skipped, [&](const SkippedDocument& skipped) {
    json.field("place", skipped.place).field("id", skipped.id).field("reason", skipped.reason);
  });
  return json.end_object().text();
}

}  // namespace textlite::jobs
