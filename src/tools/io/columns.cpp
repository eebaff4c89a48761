#include "tools/io/columns.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::io {
namespace {

/// A column's usual names in simplified spelling, by rank. Two columns of one rank are ambiguous.
using UsualNames = std::vector<std::string_view>;

UsualNames text_names(Input input) {
  switch (input) {
    case Input::Image:
      return {"image imagepath", "path file filename filepath img"};
    case Input::Question:
      return {"question", "query text"};
    case Input::Choices:
      return {"text question prompt startphrase", "context ctx premise sentence"};
    case Input::Words:
      return {"tokens words", "text sentence"};
    case Input::Text:
      break;
  }
  return {"text", "sentence1 text1 texta sentencea premise question1",
          "sentence texts sentences utterance review reviewtext content message body document comment "
          "commenttext tweet sms input phrase query question",
          "title headline description abstract summary subject prompt"};
}

UsualNames pair_names(const Needs& needs) {
  if (needs.input == Input::Question) return {"context", "passage paragraph document"};
  UsualNames names = {"sentence2 text2 textb sentenceb textpair pair hypothesis question2"};
  if (needs.pair == Need::Required) names.emplace_back("passage document context sentence answer");
  return names;
}

UsualNames label_names(Input input) {
  if (input == Input::Question) return {"answers answer", "answertext"};
  if (input == Input::Words) return {"nertags tags", "labels ner label"};
  return {
      "label labels",
      "category categories class classes intent sentiment language target topic goldlabel score similarity",
      "tag tags lang emotion polarity rating stars labeltext labelname classindex answer y"};
}

/// Lower case, without spaces and punctuation: "Sentence 1" is "sentence_1".
std::string simplified(std::string_view name) {
  std::string simple = utf8::fold_case(name);
  std::erase_if(simple, [](unsigned char c) { return c < 0x80 && !std::isalnum(c); });
  return simple;
}

bool is_among(const std::string& name, std::string_view words) {
  constexpr size_t kLongestName = 1024;  // a first line may be a whole book, which is slow to simplify
  return name.size() <= kLongestName &&
         fmt::format(" {} ", words).find(fmt::format(" {} ", simplified(name))) != std::string::npos;
}

bool is_choice_name(const std::string& name) {
  const std::string simple = simplified(name);
  return simple.starts_with("choice") || simple.starts_with("option") || simple.starts_with("ending");
}

class ColumnFinder {
 public:
  ColumnFinder(const std::vector<std::string>& names, const std::vector<double>& mean_lengths)
      : names_(names), mean_lengths_(mean_lengths), taken_(names.size()) {}

  int named(const std::string& wanted) const {
    auto found = std::ranges::find(names_, wanted);
    if (found == names_.end() && !simplified(wanted).empty()) {
      found = std::ranges::find(names_, simplified(wanted), simplified);
    }
    if (found != names_.end()) return static_cast<int>(found - names_.begin());
    size_t number = 0;
    const char* end = wanted.data() + wanted.size();
    const bool is_number = std::from_chars(wanted.data(), end, number).ptr == end;
    return is_number && number >= 1 && number <= names_.size() ? static_cast<int>(number) - 1
                                                               : Columns::kAbsent;
  }

  int take_given(const std::string& wanted, std::string_view flag) {
    if (wanted.empty()) return Columns::kAbsent;
    const int column = named(wanted);
    if (column == Columns::kAbsent) {
      fail(ErrorCode::BadInput, "there is no column '{}'; give {} one of: {}", wanted, flag, list(free()));
    }
    if (taken_[column]) fail(ErrorCode::Usage, "column '{}' is given twice; change {}", wanted, flag);
    return take(column);
  }

  int take_usual(const UsualNames& usual, std::string_view flag) {
    for (const std::string_view rank : usual) {
      std::vector<int> matches = free();
      std::erase_if(matches, [&](int column) { return !is_among(names_[column], rank); });
      if (matches.size() == 1) return take(matches[0]);
      if (!matches.empty()) fail_to_tell(flag, matches);
    }
    return Columns::kAbsent;
  }

  std::vector<int> take_choices() {
    std::vector<int> choices = free();
    std::erase_if(choices, [&](int column) { return !is_choice_name(names_[column]); });
    if (choices.empty()) {
      fail(ErrorCode::BadInput, "found no choices among {}; name them 'choices', or 'choice1', 'choice2'…",
           list(free()));
    }
    for (const int column : choices) take(column);
    return choices;
  }

  /// Without a header: the first column of texts, which are far longer than labels and ids.
  int take_long(std::string_view flag) {
    const std::vector<int> columns = free();
    if (mean_lengths_.empty() || columns.empty()) fail_to_tell(flag, columns);
    double longest = 0;
    for (const int column : columns) longest = std::max(longest, mean_lengths_[column]);
    return take(*std::ranges::find_if(columns, [&](int c) { return mean_lengths_[c] >= longest * 2 / 3; }));
  }

  int take_the_last_one(std::string_view flag) {
    std::vector<int> columns = free();
    std::erase_if(columns, [&](int column) { return is_among(names_[column], "id idx index unnamed0"); });
    if (columns.size() != 1) fail_to_tell(flag, columns);
    return take(columns[0]);
  }

  bool has_header() const { return mean_lengths_.empty(); }
  bool took_any() const { return std::ranges::count(taken_, true) > 0; }

 private:
  int take(int column) {
    taken_[column] = true;
    return column;
  }

  std::vector<int> free() const {
    std::vector<int> columns;
    for (int column = 0; column < names_.size(); ++column) {
      const bool is_used = has_header() ? !names_[column].empty() : mean_lengths_[column] > 0;
      if (is_used && !taken_[column]) columns.push_back(column);
    }
    return columns;
  }

  std::string list(const std::vector<int>& columns) const {
    std::vector<std::string> entries;
    entries.reserve(columns.size());
    for (const int column : columns) {
      entries.push_back(has_header() ? fmt::format("'{:.40}' ({})", names_[column], column + 1)
                                     : std::to_string(column + 1));
    }
    return entries.empty() ? "none is left" : join(entries, ", ");
  }

  [[noreturn]] void fail_to_tell(std::string_view flag, const std::vector<int>& candidates) const {
    const std::string_view part = flag.substr(2, flag.find("-column") - 2);
    if (candidates.empty()) fail(ErrorCode::BadInput, "there is no {} column; add one", part);
    fail(ErrorCode::BadInput, "cannot tell which column is the {}; give {} one of: {}{}", part, flag,
         list(candidates), has_header() && !took_any() ? " (or --no-header, if that row is data)" : "");
  }

  const std::vector<std::string>& names_;
  const std::vector<double>& mean_lengths_;
  std::vector<bool> taken_;
};

}  // namespace

int Columns::last() const {
  int highest = std::max({text, pair, label});
  for (const int column : choices) highest = std::max(highest, column);
  for (const auto& mark : marks) highest = std::max(highest, mark.first);
  return highest;
}

bool names_a_column(const std::vector<std::string>& names, const Request& request) {
  std::string known =
      simplified(request.options.text_column) + " " + simplified(request.options.label_column);
  if (known.find_first_not_of("0123456789 ") == std::string::npos) known.clear();  // numbers name nothing
  for (const std::string_view rank : text_names(request.needs.input)) known.append(" ").append(rank);
  known.append(" ").append(label_names(request.needs.input).front());
  return std::ranges::any_of(
      names, [&](const std::string& name) { return is_among(name, known) && !simplified(name).empty(); });
}

bool names_text_and_label(const std::vector<std::string>& names, const Request& request) {
  const auto count_among = [&](const UsualNames& usual) {
    return std::ranges::count_if(names, [&](const std::string& name) {
      return std::ranges::any_of(usual, [&](std::string_view rank) { return is_among(name, rank); });
    });
  };
  return count_among(text_names(request.needs.input)) > 0 &&
         count_among(label_names(request.needs.input)) > 0;
}

Columns find_columns(const std::vector<std::string>& names, const Request& request,
                     const std::vector<double>& mean_lengths) {
  const auto& [path, needs, options] = request;
  const Need pair = needs.input == Input::Question ? Need::Required
                    : needs.input == Input::Text   ? needs.pair
                                                   : Need::No;
  ColumnFinder finder(names, mean_lengths);
  Columns columns;
  columns.text = finder.take_given(options.text_column, "--text-column");
  columns.pair = finder.take_given(options.pair_column, "--pair-column");
  if (options.label_column.find(',') != std::string::npos && finder.named(options.label_column) < 0) {
    for (const std::string& name : split(options.label_column, ",")) {
      const int column = finder.take_given(name, "--label-column");
      columns.marks.emplace_back(column, finder.has_header() ? names[column] : name);
    }
  } else {
    columns.label = finder.take_given(options.label_column, "--label-column");
  }

  if (needs.input == Input::Choices) columns.choices = finder.take_choices();
  if (columns.pair < 0 && pair != Need::No)
    columns.pair = finder.take_usual(pair_names(needs), "--pair-column");
  if (columns.text < 0) columns.text = finder.take_usual(text_names(needs.input), "--text-column");
  const auto lacks_label = [&] { return columns.label < 0 && columns.marks.empty(); };
  if (lacks_label() && request.needs_labels()) {
    columns.label = finder.take_usual(label_names(needs.input), "--label-column");
  } else if (lacks_label() && needs.labels == Need::IfPresent) {
    columns.label = finder.take_usual({label_names(needs.input).front()}, "--label-column");
  }

  const auto take_unnamed = [&](std::string_view flag) {
    return finder.has_header() && finder.took_any() ? finder.take_the_last_one(flag) : finder.take_long(flag);
  };
  if (columns.text < 0) columns.text = take_unnamed("--text-column");
  if (columns.pair < 0 && pair == Need::Required) columns.pair = take_unnamed("--pair-column");
  if (lacks_label() && request.needs_labels()) columns.label = finder.take_the_last_one("--label-column");
  return columns;
}

}  // namespace textlite::io
