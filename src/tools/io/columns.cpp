#include <algorithm>
#include <cctype>
#include <functional>
#include <set>
#include <utility>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/io/column_names.h"
#include "tools/io/labels.h"
#include "tools/io/source.h"

namespace textlite::io {
namespace {

/// What stands above a text, and says as much about it.
constexpr std::string_view kHeadingNames = "title subject headline summary";

/// Lower case, without spaces and punctuation: "Sentence 1" is "sentence_1".
std::string simplified(std::string_view name) {
  std::string simple = utf8::fold_case(name);
  std::erase_if(simple, [](unsigned char c) { return c < 0x80 && !std::isalnum(c); });
  return simple;
}

bool is_among(const std::string& name, std::string_view words) {
  constexpr size_t kLongestName = 1024;  // a first line may be a whole book, which is slow to simplify
  if (name.size() > kLongestName) return false;
  const std::string simple = simplified(name);
  return !simple.empty() && fmt::format(" {} ", words).find(' ' + simple + ' ') != std::string::npos;
}

bool is_choice_name(const std::string& name) {
  const std::string simple = simplified(name);
  return simple.starts_with("choice") || simple.starts_with("option") || simple.starts_with("ending");
}

bool is_usual(const std::string& name, const UsualNames& usual) {
  return std::ranges::any_of(usual, [&](std::string_view rank) { return is_among(name, rank); });
}

/// What a column holds in the first rows.
struct ColumnProfile {
  size_t filled = 0;
  size_t numbers = 0;
  double mean_length = 0;
  std::set<std::string_view> values;

  /// As labels do.
  bool repeats() const { return filled > 0 && values.size() * 3 <= filled * 2; }
};

std::vector<ColumnProfile> profile_columns(std::span<const Cells> rows, size_t width) {
  std::vector<ColumnProfile> profiles(width);
  for (const Cells& cells : rows) {
    for (size_t column = 0; column < std::min(width, cells.size()); ++column) {
      const Cell& cell = cells[column];
      if (cell.kind == Cell::Kind::Missing) continue;
      ColumnProfile& profile = profiles[column];
      const bool is_number = parse_number(cell.text).has_value();
      ++profile.filled;
      profile.numbers += is_number;
      // However long, a number or a fastText label is no text.
      const size_t length = is_number || !split_fasttext_labels(cell.text).empty() ? 1 : cell.text.size();
      profile.mean_length += static_cast<double>(length) / static_cast<double>(rows.size());
      profile.values.insert(cell.list.empty() ? cell.text : cell.list[0]);
    }
  }
  return profiles;
}

/// Whether this could head a column of such texts, rather than be one of them.
bool looks_like_name(const std::string& name, const ColumnProfile& texts) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
  return std::ranges::all_of(name, is_plain) ||
         (std::ranges::count(name, ' ') < 3 && static_cast<double>(name.size()) * 2 < texts.mean_length);
}

/// Whether a name is like the values under it: a label that recurs, or a number above numbers. pandas numbers
/// the columns that have no names, from 0.
bool resembles_data(const std::vector<std::string>& names, const std::vector<ColumnProfile>& profiles) {
  if (names.size() > 1 && names.back() == std::to_string(names.size() - (names[0].empty() ? 2 : 1)) &&
      names[names[0].empty() ? 1 : 0] == "0") {
    return false;
  }
  for (size_t column = 0; column < names.size(); ++column) {
    const ColumnProfile& below = profiles[column];
    if (below.repeats() && below.values.contains(names[column])) return true;
    if (below.numbers > 0 && below.numbers == below.filled && parse_number(names[column])) return true;
  }
  return false;
}

std::vector<int> columns_where(std::vector<int> columns, FunctionRef<bool(int)> holds) {
  std::erase_if(columns, std::not_fn(holds));
  return columns;
}

class ColumnFinder {
 public:
  ColumnFinder(const std::vector<std::string>& names, size_t width, std::span<const Cells> rows,
               const Request& request)
      : has_header_(!names.empty()),
        names_(names),
        profiles_(profile_columns(rows, width)),
        taken_(width),
        rows_(rows),
        request_(request) {
    names_.resize(width);
  }

  int named(const std::string& wanted) const {
    auto found = std::ranges::find(names_, wanted);
    if (found == names_.end() && !simplified(wanted).empty()) {
      found = std::ranges::find(names_, simplified(wanted), simplified);
    }
    if (found != names_.end()) return static_cast<int>(found - names_.begin());
    const int number = index_in(wanted).value_or(0);
    return number >= 1 && number <= std::ssize(names_) ? number - 1 : Columns::kAbsent;
  }

  int find_given(const std::string& wanted, std::string_view flag) const {
    if (wanted.empty()) return Columns::kAbsent;
    const int column = named(wanted);
    if (column == Columns::kAbsent) {
      fail(ErrorCode::BadInput, "there is no column '{}'; give {} one of: {}", wanted, flag, list(free()));
    }
    return column;
  }

  int take_given(const std::string& wanted, std::string_view flag) {
    const int column = find_given(wanted, flag);
    if (column == Columns::kAbsent) return column;
    if (taken_[column]) fail(ErrorCode::Usage, "column '{}' is given twice; change {}", wanted, flag);
    return take(column);
  }

  /// The columns that the model was trained on. One alone is only preferred.
  std::vector<int> take_expected(std::span<const std::string> expected) {
    std::vector<int> columns;
    for (const std::string& name : expected) {
      const int column = named(name);
      if (column != Columns::kAbsent && !taken_[column]) {
        columns.push_back(take(column));
      } else if (expected.size() > 1) {
        fail(ErrorCode::BadInput,
             "the model reads the columns '{}', and there is no '{}'; add it, even if empty, or give "
             "--text-column for each, from: {}",
             join(expected, "', '"), name, list(free()));
      }
    }
    return columns;
  }

  /// Titles and their like, if there is a text for them to stand above.
  std::vector<int> take_headings() {
    std::vector<int> headings = free_among(kHeadingNames);
    const auto is_body = [&](int column) {
      return !is_among(names_[column], kHeadingNames) && is_usual(names_[column], text_names(Input::Text));
    };
    if (!headings.empty() && std::ranges::none_of(free(), is_body)) return {};
    // A "subject" may be the label, or give it away.
    std::erase_if(headings, [&](int column) { return !holds_prose(column); });
    for (const int column : headings) take(column);
    return headings;
  }

  ColumnNames names_of(const Columns& columns) const {
    const auto name = [&](int column) { return has_header_ ? names_[column] : std::to_string(column + 1); };
    ColumnNames found{transformed(columns.leading_texts, name)};
    if (has_header_ || !found.texts.empty()) found.texts.push_back(name(columns.text));
    for (const int column : free()) {
      if (std::ranges::count(columns.used(), column) == 0) found.unused.push_back(name(column));
    }
    return found;
  }

  std::vector<int> free_among(std::string_view usual_names) const {
    return columns_where(free(), [&](int column) { return is_among(names_[column], usual_names); });
  }

  int take_usual(const UsualNames& usual, std::string_view flag) {
    for (const std::string_view rank : usual) {
      const std::vector<int> matches = free_among(rank);
      if (matches.size() == 1) return take(matches[0]);
      if (!matches.empty()) fail_to_tell(flag, matches);
    }
    return Columns::kAbsent;
  }

  std::vector<int> take_choices() {
    std::vector<int> choices = columns_where(free(), [&](int at) { return is_choice_name(names_[at]); });
    if (choices.empty()) {
      fail(ErrorCode::BadInput, "found no choices among {}; name them 'choices', or 'choice1', 'choice2'…",
           list(free()));
    }
    for (const int column : choices) take(column);
    return choices;
  }

  /// A text with no usual name: the one column that is left, or the one with far longer values than labels
  /// and ids have. Without a header, the first of those.
  int take_text(std::string_view flag, int id, bool has_pair) {
    std::vector<int> columns = free_but_ids(id);
    const bool lists_labels = names_.size() == 1 && columns.size() == 1 && !request_.needs_labels() &&
                              is_usual(names_[0], label_names(Input::Text));
    if (lists_labels) return take(0);  // such as the choices to rank
    std::erase_if(columns, [&](int column) { return is_among(names_[column], "label labels"); });
    if (has_header_ && took_any() && columns.size() == 1) return take(columns[0]);
    double longest = 0;
    for (const int column : columns) longest = std::max(longest, profiles_[column].mean_length);
    const double shortest = longest * (has_header_ ? 0.5 : 2.0 / 3);
    std::vector<int> texts = columns_where(columns, [&](int at) { return mean_length(at) >= shortest; });
    // A long label may stand before the text.
    std::stable_partition(texts.begin(), texts.end(),
                          [&](int column) { return has_pair || !profiles_[column].repeats(); });
    if (!has_header_ && !texts.empty()) return take(texts[0]);
    if (texts.size() != 1 || has_pair || !has_sure_header(texts[0])) fail_to_tell(flag, columns);
    return take_by_contents(texts[0], flag);
  }

  /// A label with no usual name: the one column that is left, or the one whose values repeat.
  int take_label(int id, int text) {
    const std::vector<int> columns = free_but_ids(id);
    if (columns.size() == 1) return take(columns[0]);
    const std::vector<int> labels = columns_where(columns, [&](int at) { return profiles_[at].repeats(); });
    // Another column of texts may be the second of a pair, which must not be passed over.
    const auto holds_texts = [&](int column) {
      return !profiles_[column].repeats() && profiles_[column].mean_length * 2 >= profiles_[text].mean_length;
    };
    if (labels.size() != 1 || std::ranges::any_of(columns, holds_texts))
      fail_to_tell("--label-column", columns);
    return take_by_contents(labels[0], "--label-column");
  }

  /// Where `label` holds numbers, the column that spells them out, as SetFit's data has. A model that has
  /// other names keeps to the numbers.
  int with_names(int label) const {
    const std::vector<int> names = free_among("labeltext labelname");
    if (names.size() != 1 || profiles_[label].numbers < profiles_[label].filled) return label;
    std::set<std::string> known;
    for (const std::string& name : request_.needs.known_labels) known.insert(label_key(name));
    const auto is_known = [&](std::string_view name) { return known.contains(label_key(name)); };
    const ColumnProfile& profile = profiles_[names[0]];
    const bool suits = request_.needs.defines_labels || std::ranges::all_of(profile.values, is_known);
    return suits && profile.filled > 0 ? names[0] : label;
  }

  double mean_length(int column) const { return profiles_[column].mean_length; }

 private:
  int take(int column) {
    taken_[column] = true;
    return column;
  }

  int take_by_contents(int column, std::string_view flag) {
    request_.reporter.note(fmt::format("By what it holds, column {} is the {}; {} picks another.",
                                       list({column}), part_of(flag), flag));
    return take(column);
  }

  bool holds_prose(int column) const {
    const ColumnProfile& profile = profiles_[column];
    const auto is_phrase = [](std::string_view value) { return value.find(' ') != std::string_view::npos; };
    return profile.numbers < profile.filled &&
           (!profile.repeats() ||
            std::ranges::count_if(profile.values, is_phrase) * 2 > std::ssize(profile.values));
  }

  bool took_any() const { return std::ranges::count(taken_, true) > 0; }

  /// A first row that was data, or a title, would shift every answer.
  bool has_sure_header(int text) const {
    const auto is_header = [&](const Cells& cells) {
      return text < std::ssize(cells) && is_usual(cells[text].text, text_names(request_.needs.input));
    };
    return rows_.size() > 1 && names_.size() > 1 && looks_like_name(names_[text], profiles_[text]) &&
           !resembles_data(names_, profiles_) && !is_header(rows_[0]);
  }

  std::vector<int> free() const {
    std::vector<int> columns;
    for (int column = 0; column < std::ssize(names_); ++column) {
      const bool is_used = has_header_ ? !names_[column].empty() : profiles_[column].filled > 0;
      if (is_used && !taken_[column]) columns.push_back(column);
    }
    return columns;
  }

  std::vector<int> free_but_ids(int id) const {
    const auto is_data = [&](int at) { return at != id && !is_among(names_[at], "id idx index unnamed0"); };
    return columns_where(free(), is_data);
  }

  std::string list(const std::vector<int>& columns) const {
    constexpr size_t kColumnsShown = 20;
    const std::string shown = join(at_most(kColumnsShown, columns), ", ", [&](int at) {
      return has_header_ ? fmt::format("'{:.40}' ({})", names_[at], at + 1) : std::to_string(at + 1);
    });
    if (columns.size() > kColumnsShown)
      return fmt::format("{}, and {} more", shown, columns.size() - kColumnsShown);
    return columns.empty() ? "none is left" : shown;
  }

  static std::string_view part_of(std::string_view flag) { return flag.substr(2, flag.find("-column") - 2); }

  [[noreturn]] void fail_to_tell(std::string_view flag, const std::vector<int>& candidates) const {
    if (candidates.empty()) fail(ErrorCode::BadInput, "there is no {} column; add one", part_of(flag));
    fail(ErrorCode::BadInput, "cannot tell which column is the {}; give {} one of: {}{}", part_of(flag), flag,
         list(candidates), has_header_ && !took_any() ? " (or --no-header, if that row is data)" : "");
  }

  bool has_header_;
  std::vector<std::string> names_;
  std::vector<ColumnProfile> profiles_;
  std::vector<bool> taken_;
  std::span<const Cells> rows_;
  const Request& request_;
};

/// The text columns that the user or the model names.
std::vector<std::string> wanted_texts(const Request& request) {
  const std::span expected = request.needs.text_columns;
  const std::vector<std::string>& given = request.options.text_columns;
  return given.empty() ? std::vector(expected.begin(), expected.end()) : given;
}

void take_given_texts(ColumnFinder& finder, const Request& request, Columns& columns) {
  const std::vector<std::string>& given = request.options.text_columns;
  const std::span expected = request.needs.text_columns;
  if (given.size() > 1 && request.needs.input != Input::Text && request.needs.input != Input::Document)
    fail(ErrorCode::Usage, "this model reads one column; give --text-column once");
  if (expected.size() > 1 && given.size() > 1 && given.size() != expected.size()) {
    fail(ErrorCode::Usage,
         "the model reads the columns '{}'; give --text-column once for each, in that order",
         join(expected, "', '"));
  }
  std::vector<int> texts = given.empty() ? finder.take_expected(expected) : std::vector<int>();
  for (const std::string& name : given) texts.push_back(finder.take_given(name, "--text-column"));
  std::erase(texts, Columns::kAbsent);
  if (texts.empty()) return;
  columns.text = texts.back();
  columns.leading_texts.assign(texts.begin(), texts.end() - 1);
}

void take_given_labels(ColumnFinder& finder, const std::vector<std::string>& names, const std::string& given,
                       Columns& columns) {
  if (given.find(',') == std::string::npos || finder.named(given) >= 0) {
    columns.label = finder.take_given(given, "--label-column");
    return;
  }
  for (const std::string& name : split(given, ",")) {
    const int column = finder.take_given(name, "--label-column");
    columns.marks.emplace_back(column, names.empty() ? name : names[column]);
  }
}

}  // namespace

std::vector<int> Columns::used() const {
  std::vector<int> columns = {text, pair, label, id, title};
  std::erase(columns, kAbsent);
  columns.insert(columns.end(), leading_texts.begin(), leading_texts.end());
  columns.insert(columns.end(), choices.begin(), choices.end());
  for (const auto& mark : marks) columns.push_back(mark.first);
  return columns;
}

bool has_column_name(const std::vector<std::string>& names, const Request& request) {
  std::string known;
  std::vector<std::string> wanted = wanted_texts(request);
  wanted.insert(wanted.end(),
                {request.options.label_column, request.options.id_column, request.options.title_column});
  for (const std::string& given : wanted) {
    if (!parse_number(given)) known.append(simplified(given)).append(" ");  // numbers name nothing
  }
  for (const std::string_view rank : text_names(request.needs.input)) known.append(rank).append(" ");
  known.append(label_names(request.needs.input).front());
  return std::ranges::any_of(names, [&](const std::string& name) { return is_among(name, known); });
}

bool names_text_and_label(const std::vector<std::string>& names, const Request& request) {
  const auto has = [&](const UsualNames& usual) {
    return std::ranges::any_of(names, [&](const std::string& name) { return is_usual(name, usual); });
  };
  return has(text_names(request.needs.input)) && has(label_names(request.needs.input));
}

bool is_text_column_name(const std::string& name, const Request& request) {
  return is_among(name, text_names(request.needs.input).front()) && name == simplified(name);
}

bool lacks_header(std::span<const Cells> rows, const Request& request) {
  const std::vector<std::string> names = transformed(rows[0], &Cell::text);
  const auto is_label = [](const std::string& name) { return name.starts_with(kFastTextPrefix); };
  const auto is_given = [&](const std::string& given) {
    return !given.empty() && !parse_number(given) &&
           std::ranges::count(names, simplified(given), simplified) > 0;
  };
  if (std::ranges::any_of(wanted_texts(request), is_given) || is_given(request.options.id_column) ||
      names_text_and_label(names, request)) {
    return false;
  }
  if (std::ranges::any_of(names, is_label)) return true;
  const std::vector<ColumnProfile> profiles = profile_columns(rows.subspan(1), names.size());
  const size_t text = std::ranges::max_element(profiles, {}, &ColumnProfile::mean_length) - profiles.begin();
  if (names.size() < 2 || is_usual(names[text], text_names(request.needs.input)) ||
      looks_like_name(names[text], profiles[text]) || !resembles_data(names, profiles)) {
    return false;
  }
  request.reporter.note("The first row is like the others, so it is read as data, as by --no-header.");
  return true;
}

Columns find_columns(const std::vector<std::string>& names, size_t width, std::span<const Cells> rows,
                     const Request& request) {
  const auto& [path, needs, options, reporter] = request;
  const Need pair = needs.input == Input::Question ? Need::Required
                    : needs.input == Input::Text   ? needs.pair
                                                   : Need::No;
  ColumnFinder finder(names, width, rows, request);
  Columns columns;
  columns.id = finder.find_given(options.id_column, "--id-column");
  if (!options.text_columns.empty()) take_given_texts(finder, request, columns);
  columns.pair = finder.take_given(options.pair_column, "--pair-column");
  columns.title = finder.take_given(options.title_column, "--title-column");
  take_given_labels(finder, names, options.label_column, columns);
  if (options.text_columns.empty()) take_given_texts(finder, request, columns);
  const bool lacks_expected = columns.text < 0 && !needs.text_columns.empty();

  if (needs.input == Input::Choices) columns.choices = finder.take_choices();
  if (columns.pair < 0 && pair != Need::No && columns.leading_texts.empty()) {
    UsualNames usual = pair_names(needs);
    // A reranker's rows. Alone, these names are texts of their own.
    if (columns.text < 0 && !finder.free_among("query question").empty() &&
        finder.free_among("text").empty()) {
      usual.emplace_back("passage paragraph document sentence");
    }
    columns.pair = finder.take_usual(usual, "--pair-column");
  }
  if (columns.text < 0 && columns.pair < 0 && needs.defines_labels)
    columns.leading_texts = finder.take_headings();
  if (columns.text < 0) columns.text = finder.take_usual(text_names(needs.input), "--text-column");
  if (needs.input == Input::Document) {
    if (columns.id < 0) columns.id = finder.take_usual(document_id_names(), "--id-column");
    if (columns.title < 0) columns.title = finder.take_usual(document_title_names(), "--title-column");
  }
  const auto lacks_label = [&] { return columns.label < 0 && columns.marks.empty(); };
  if (lacks_label() && needs.labels != Need::No) {
    UsualNames usual = label_names(needs.input);
    if (!request.needs_labels()) usual.resize(1);
    columns.label = finder.take_usual(usual, "--label-column");
    if (columns.label >= 0) columns.label = finder.with_names(columns.label);
  }

  const bool has_pair = pair == Need::Required;
  const bool lacks_both = columns.text < 0 && columns.pair < 0;
  if (columns.text < 0) columns.text = finder.take_text("--text-column", columns.id, has_pair);
  if (columns.pair < 0 && has_pair) columns.pair = finder.take_text("--pair-column", columns.id, has_pair);
  if (lacks_both && needs.input == Input::Question &&
      finder.mean_length(columns.text) > finder.mean_length(columns.pair)) {
    std::swap(columns.text, columns.pair);  // a context is longer than its question
  }
  if (lacks_label() && request.needs_labels()) columns.label = finder.take_label(columns.id, columns.text);
  if (columns.label >= 0 && (needs.input == Input::Text || needs.input == Input::Image)) {
    columns.multi_hot_length = multi_hot_length(rows, columns.label);
  }
  if (lacks_expected && names.size() > 1) {
    reporter.note(fmt::format("The model was trained on the column '{}', and reads '{}' in its place.",
                              needs.text_columns[0], names[columns.text]));
  }
  if (needs.found_columns) *needs.found_columns = finder.names_of(columns);
  return columns;
}

}  // namespace textlite::io
