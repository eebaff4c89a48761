// An index of given vectors, for bench/search.py. It prints one line of JSON.
// usage: search_bench build MODEL INDEX VECTORS TEXTS    float32 rows, and a text on each line
//        search_bench query MODEL INDEX VECTORS TEXTS    the same, of queries

#include <ctime>
#include <fstream>

#include "device/base/mapped_file.h"
#include "device/search/index.h"
#include "device/search/segment_writer.h"
#include "device/search/vectors.h"
#include "tools/io/json_writer.h"

namespace textlite::search {
namespace {

/// The others serve only to count how many of the exact hits the vectors find.
constexpr size_t kTimedQueries = 15;

double processor_ms() { return 1000.0 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

double peak_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  double kilobytes = 0;
  status >> kilobytes;
  return 1024 * kilobytes;
}

void for_each_row(char** paths, size_t dimensions,
                  FunctionRef<void(std::span<const float>, const std::string&)> use) {
  std::ifstream vectors(paths[0], std::ios::binary);
  std::ifstream texts(paths[1]);
  std::vector<float> vector(dimensions);
  const auto bytes = static_cast<std::streamsize>(dimensions * sizeof(float));
  for (std::string text;
       vectors.read(reinterpret_cast<char*>(vector.data()), bytes) && std::getline(texts, text);)
    use(vector, text);
}

void build(Session& session, const std::string& path, char** rows, io::JsonWriter& json) {
  const IndexSettings settings = settings_for(session, {});
  FileSink output(path);
  FileSink scratch(path);
  SegmentWriter writer(settings, output, scratch);
  std::vector<int8_t> bytes(settings.centre.size());
  for_each_row(rows, bytes.size(), [&](std::span<const float> vector, const std::string& text) {
    const float scale = quantize_vector(vector, settings.centre, bytes.data());
    const auto end = static_cast<uint32_t>(text.size());
    writer.add({{std::to_string(writer.document_count()), "", text},
                kEnglish,
                {&end, 1},
                {&scale, 1},
                bytes.data()});
  });
  writer.finish();
  output.file.commit();
  json.field("bytes", output.file.size()).field("peak_bytes", peak_bytes()).field("ms", processor_ms());
}

void query(const Model& model, const std::string& path, char** rows, io::JsonWriter& json) {
  double start = processor_ms();
  const SearchIndex opened(map_file(path), model);
  json.field("open_ms", processor_ms() - start);

  const std::vector<LiveSegment> segments{LiveSegment(Segment(map_file(path)))};
  for (const auto& [name, chosen] : {std::pair("vectors", SearchMode::Vectors),
                                     {"keywords", SearchMode::Keywords},
                                     {"hybrid", SearchMode::Hybrid}}) {
    const SearchOptions options{.mode = chosen};
    json.key(name).begin_array();
    size_t left = chosen == SearchMode::Vectors ? SIZE_MAX : kTimedQueries;
    for_each_row(rows, segments[0].segment->settings().centre.size(),
                 [&](std::span<const float> vector, const std::string& text) {
                   if (left == 0) return;
                   --left;
                   start = processor_ms();
                   const std::vector<SearchHit> hits = rank_documents(segments, text, vector, options);
                   json.begin_object().field("ms", processor_ms() - start).key("ids").begin_array();
                   for (const SearchHit& hit : hits) json.raw(hit.id);
                   json.end_array().end_object();
                 });
    json.end_array();
  }
}

}  // namespace
}  // namespace textlite::search

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  if (count != 6) return 2;
  textlite::Session session(textlite::Model::load(arguments[2]));
  textlite::io::JsonWriter json;
  json.begin_object();
  if (std::string_view(arguments[1]) == "build") {
    textlite::search::build(session, arguments[3], arguments + 4, json);
  } else {
    textlite::search::query(session.model(), arguments[3], arguments + 4, json);
  }
  fmt::print("{}\n", json.end_object().text());
}
