#include "tools/languages/sources.h"

#include <algorithm>
#include <cmath>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/langid/language_identifier.h"
#include "tools/io/file_system.h"
#include "tools/io/lines.h"

namespace textlite::languages {
namespace {

size_t index_of_label(const std::vector<std::string>& labels, std::string_view name) {
  return std::ranges::find(labels, utf8::fold_case(name), utf8::fold_case) - labels.begin();
}

int32_t label_of_list(std::string name, std::vector<std::string>& labels) {
  constexpr size_t kScriptSuffix = 5;  // "-Latn"
  if (index_of_label(labels, name) == labels.size() && name.size() > kScriptSuffix &&
      name[name.size() - kScriptSuffix] == '-')
    name.resize(name.size() - kScriptSuffix);
  const size_t label = index_of_label(labels, name);
  if (label == labels.size()) labels.push_back(name);
  return static_cast<int32_t>(label);
}

/// Ranked lists ascend about half of the time, and dictionaries, in any collation, nearly always.
bool is_alphabetical(const std::vector<std::string>& words) {
  size_t ascents = 0;
  for (size_t i = 1; i < words.size(); ++i) ascents += words[i - 1] < words[i];
  return ascents * 10 >= (words.size() - 1) * 9;
}

}  // namespace

std::vector<WordList> read_word_lists(const std::string& folder, std::vector<std::string>& labels) {
  constexpr std::string_view kExtension = ".txt";
  std::error_code error;
  const std::vector<std::string> names = io::names_in(folder, error);
  if (error) fail(ErrorCode::Io, "cannot read the folder {}: {}", folder, error.message());
  std::vector<WordList> lists;
  for (const std::string& name : names) {
    if (name.starts_with('.') || !utf8::fold_case(name).ends_with(kExtension)) continue;
    WordList list;
    for (io::Lines lines(fmt::format("{}/{}", folder, name), ""); lines.skip_blank() != nullptr;)
      list.words.emplace_back(io::trim(lines.take()));
    if (list.words.empty()) fail(ErrorCode::BadInput, "{}/{} has no words; give one a line", folder, name);
    list.label = label_of_list(name.substr(0, name.size() - kExtension.size()), labels);
    list.is_ranked = !is_alphabetical(list.words);
    lists.push_back(std::move(list));
  }
  if (lists.empty())
    fail(ErrorCode::BadInput, "{} has no word lists; name each by its language, as en.txt", folder);
  return lists;
}

std::vector<float> read_language_sizes(const std::string& path, const std::vector<std::string>& labels) {
  std::vector<double> weights(labels.size());
  io::Reader reader(path, {.labels = io::Need::Required},
                    {.text_columns = {"language"}, .label_column = "weight"});
  for (io::Row row; reader.next(row); row = {}) {
    const double weight = row.labels.size() == 1 ? io::parse_number(row.labels[0]).value_or(0) : 0;
    if (!(weight > 0 && std::isfinite(weight)))
      fail(ErrorCode::BadInput, "{}: the weight must be a number above 0", row.place);
    if (const size_t label = index_of_label(labels, io::trim(row.text)); label < labels.size())
      weights[label] = weight;
  }
  const double highest = std::ranges::max(weights);
  std::vector<float> sizes;
  for (size_t label = 0; label < labels.size(); ++label) {
    if (weights[label] == 0 && labels[label] != langid::kUndetermined)
      fail(ErrorCode::BadInput, "{} has no weight for '{}'; give one for each language", path, labels[label]);
    sizes.push_back(weights[label] > 0 ? static_cast<float>(std::log(weights[label] / highest)) : 0);
  }
  return sizes;
}

}  // namespace textlite::languages
