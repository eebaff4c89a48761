// The formats without columns: plain lines, fastText's labelled lines, and CoNLL.

#include <algorithm>

#include "device/base/error.h"
#include "tools/io/source.h"

namespace textlite::io {
namespace {

constexpr std::string_view kLabelPrefix = "__label__";
constexpr std::string_view kDocumentStart = "-DOCSTART-";

/// Removes the first word from `line`, and returns it. Empty at the end.
std::string_view take_word(std::string_view& line) {
  const auto is_gap = [](char c) { return c == ' ' || c == '\t'; };
  const auto* first = std::ranges::find_if_not(line, is_gap);
  const auto* last = std::find_if(first, line.end(), is_gap);
  line = {last, line.end()};
  return {first, last};
}

struct ConllLine {
  std::string_view word;
  std::string_view tag;
  size_t columns = 0;
};

ConllLine split_conll(std::string_view line) {
  ConllLine parts;
  for (std::string_view field; !(field = take_word(line)).empty(); parts.tag = field) {
    if (parts.columns++ == 0) parts.word = field;
  }
  return parts;
}

class PlainSource : public Source {
 public:
  PlainSource(Lines& lines, const Request& request) : lines_(lines), request_(request) {}

  bool next(Row& row) override {
    const bool lists_images = request_.needs.input == Input::Image;
    const std::string* line = lists_images ? lines_.skip_blank() : lines_.peek();
    if (!line) return false;
    row.place = lines_.place();
    if (lists_images) {
      row.image_path = locate_image(std::string(trim(*line)), request_);
    } else {
      row.text = *line;
    }
    lines_.drop();
    return true;
  }

 private:
  Lines& lines_;
  const Request& request_;
};

class FastTextSource : public Source {
 public:
  explicit FastTextSource(Lines& lines) : lines_(lines) {}

  bool next(Row& row) override {
    if (!lines_.skip_blank()) return false;
    row.place = lines_.place();
    for (std::string_view rest = *lines_.peek(), word; !(word = take_word(rest)).empty();) {
      if (word.starts_with(kLabelPrefix) && word.find("\u00A0") != std::string::npos) {
        fail(ErrorCode::BadInput, "{}: a label holds a no-break space; end it with a plain space", row.place);
      }
      if (!word.starts_with(kLabelPrefix)) {
        row.text.append(row.text.empty() ? "" : " ").append(word);
      } else if (word.size() > kLabelPrefix.size()) {
        row.labels.emplace_back(word.substr(kLabelPrefix.size()));
      }
    }
    lines_.drop();
    return true;
  }

 private:
  Lines& lines_;
};

/// A word first and its tag last on each line, and a blank line after each sentence.
class ConllSource : public Source {
 public:
  explicit ConllSource(Lines& lines) : lines_(lines) {}

  bool next(Row& row) override {
    while (lines_.skip_blank() && is_between_sentences(*lines_.peek())) lines_.drop();
    row.place = lines_.place();
    for (; lines_.peek() && !trim(*lines_.peek()).empty(); lines_.drop()) {
      const auto [word, tag, columns] = split_conll(*lines_.peek());
      if (width_ == 0) width_ = columns;
      if (columns != width_ || width_ < 2) {
        fail(ErrorCode::BadInput, "{}: {} columns where CoNLL needs {}; put a word first and its tag last",
             lines_.place(), columns, std::max<size_t>(width_, 2));
      }
      row.words.emplace_back(word);
      row.tags.emplace_back(tag);
    }
    row.text = join(row.words, " ");
    return !row.words.empty();
  }

 private:
  static bool is_between_sentences(const std::string& line) {
    if (line.starts_with(kDocumentStart)) return true;
    // "#" may also be a sentence's first word.
    const std::string_view tag = split_conll(line).tag;
    return line.starts_with("# ") && tag != "O" && tag.find('-') != 1;
  }

  Lines& lines_;
  size_t width_ = 0;
};

}  // namespace

bool has_fasttext_label(const std::string& line) {
  const size_t at = line.find(kLabelPrefix);
  return at == 0 || (at != std::string::npos && (line[at - 1] == ' ' || line[at - 1] == '\t'));
}

bool starts_conll(const std::string& line) {
  const auto [word, tag, columns] = split_conll(line);
  return columns >= 2 && columns <= 4 && (tag == "O" || tag.starts_with("B-") || tag.starts_with("I-"));
}

std::unique_ptr<Source> open_plain_lines(Lines& lines, const Request& request) {
  return std::make_unique<PlainSource>(lines, request);
}

std::unique_ptr<Source> open_fasttext(Lines& lines) { return std::make_unique<FastTextSource>(lines); }

std::unique_ptr<Source> open_conll(Lines& lines) { return std::make_unique<ConllSource>(lines); }

}  // namespace textlite::io
