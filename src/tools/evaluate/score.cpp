#include "tools/evaluate/score.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tasks/tags.h"
#include "device/tasks/text_spans.h"
#include "tools/evaluate/metrics.h"
#include "tools/io/labels.h"
#include "tools/io/text.h"

namespace textlite::evaluate {
namespace {

/// Finds the model's label that a data file means: by name, in any letter case or Unicode form, or by index.
class LabelMatcher {
 public:
  /// `labels` must outlive the matcher.
  explicit LabelMatcher(std::span<const std::string> labels) : labels_(labels) {
    for (size_t index = 0; index < labels.size(); ++index) {
      exact_.emplace(labels[index], index);
      folded_.emplace(io::label_key(labels[index]), index);
      if (const std::optional<double> number = io::parse_number(labels[index]))
        numeric_.emplace(*number, index);
    }
    // ImageNet's labels list synonyms, as in "tench, Tinca tinca"; data sets use the first.
    for (size_t index = 0; index < labels.size(); ++index) {
      folded_.emplace(io::label_key(labels[index].substr(0, labels[index].find(", "))), index);
    }
  }

  std::optional<size_t> find(const std::string& written) const {
    if (const auto found = exact_.find(written); found != exact_.end()) return found->second;
    if (const auto found = folded_.find(io::label_key(written)); found != folded_.end()) return found->second;

    const std::optional<double> number = io::parse_number(written);
    if (!number) return std::nullopt;
    if (const auto found = numeric_.find(*number); found != numeric_.end()) return found->second;
    // Where the names are numbers, such as 1 to 5 stars, reading another number as an index would be a
    // misread.
    const bool is_index =
        numeric_.empty() && *number >= 0 && *number < labels_.size() && *number == std::trunc(*number);
    return is_index ? std::optional(static_cast<size_t>(*number)) : std::nullopt;
  }

  /// As `find`, but throws, listing the model's labels.
  size_t match(const std::string& written) const {
    constexpr size_t kLabelsShown = 10;
    if (const std::optional<size_t> index = find(written)) return *index;

    std::string names = io::join(io::at_most(kLabelsShown, labels_), ", ");
    if (labels_.size() > kLabelsShown) names += fmt::format(" and {} more", labels_.size() - kLabelsShown);
    fail(ErrorCode::BadInput,
         "the label '{:.80}' is not one of the model's ({}); use those names{}, or pick another column with "
         "--label-column",
         written, names,
         numeric_.empty() ? fmt::format(" or the indexes 0 to {}", std::ssize(labels_) - 1) : "");
  }

 private:
  std::span<const std::string> labels_;
  std::unordered_map<std::string, size_t> exact_;
  std::unordered_map<std::string, size_t> folded_;
  std::unordered_map<double, size_t> numeric_;
};

class ClassScorer final : public Scorer {
 public:
  ClassScorer(const Description& model, float least_score)
      : is_multi_label_(model.is_multi_label()),
        has_none_(model.manifest.ends_with_none),
        least_score_(least_score),
        matcher_(model.labels()) {
    for (const std::string& label : model.labels()) counts_.push_back({label});
  }

 private:
  std::vector<bool> expected_in(const io::Row& row) {
    std::vector<bool> expected(counts_.size());
    for (const std::string& cell : row.labels) {
      for (const std::string& label : labels_in(cell)) {
        if (!has_none_ || matcher_.find(label)) {
          expected[matcher_.match(label)] = true;
        } else {
          unknown_.insert(label);
        }
      }
    }
    if (has_none_ && std::find(expected.begin(), expected.end(), true) == expected.end())
      expected.back() = true;
    return expected;
  }

  /// A cell that is no label may list several.
  std::vector<std::string> labels_in(const std::string& cell) const {
    const size_t separator = cell.find_first_of("|;,");
    if (separator == std::string::npos || matcher_.find(cell)) return {cell};
    return io::split(cell, cell.substr(separator, 1));
  }

  double credit_for(const io::Row& row, const Prediction& prediction) override {
    const std::vector<bool> expected = expected_in(row);
    if (!is_multi_label_) return count_best_label(expected, prediction.scores);
    for (size_t label = 0; label < counts_.size(); ++label) {
      const bool chosen = prediction.scores.at(label) >= kMultiLabelThreshold;
      counts_[label].expected += expected[label];
      counts_[label].predicted += chosen;
      counts_[label].correct += expected[label] && chosen;
      if (expected[label]) judgement_.expected.push_back({counts_[label].label});
      if (prediction.scores[label] >= least_score_)
        judgement_.given.push_back(
            {counts_[label].label, "", prediction.scores[label], expected[label] ? 1.0 : 0});
    }
    return 0;
  }

  /// Where a row has several labels, any of them is right.
  bool count_best_label(const std::vector<bool>& expected, const std::vector<float>& scores) {
    const size_t first_expected = std::find(expected.begin(), expected.end(), true) - expected.begin();
    if (first_expected == expected.size()) fail(ErrorCode::BadInput, "the row has no label");
    const size_t best = std::max_element(scores.begin(), scores.end()) - scores.begin();
    const bool is_right = expected.at(best);
    ++counts_[is_right ? best : first_expected].expected;
    ++counts_[best].predicted;
    counts_[best].correct += is_right;
    judgement_ = {{{counts_[is_right ? best : first_expected].label}},
                  {{counts_[best].label, "", scores[best], is_right ? 1.0 : 0}}};
    return is_right;
  }

  Score summarize(double mean_credit) const override {
    Score score = is_multi_label_ ? pooled_f1(counts_)
                                  : Score{.metric = "accuracy", .value = mean_credit, .labels = counts_};
    if (!is_multi_label_) score.details = {{"macro_f1", mean_f1_of_used(score.labels)}};
    if (!unknown_.empty()) {
      score.warnings.push_back(fmt::format("'{}' stands for the labels that the model lacks: {:.200}",
                                           counts_.back().label, io::join(unknown_, ", ")));
    }
    return score;
  }

  bool is_multi_label_;
  bool has_none_;
  std::set<std::string> unknown_;
  float least_score_;
  LabelMatcher matcher_;
  std::vector<LabelScore> counts_;
};

class TopChoiceScorer final : public Scorer {
 public:
  explicit TopChoiceScorer(bool has_choices) : has_choices_(has_choices) {}

 private:
  /// A choice goes by its text, its index or its letter.
  static size_t choice_named(const std::string& written, const std::vector<std::string>& choices) {
    const LabelMatcher matcher(choices);
    if (const std::optional<size_t> choice = matcher.find(written)) return *choice;
    for (size_t choice = 0; choice < choices.size(); ++choice) {
      const bool is_letter =
          written.size() == 1 && std::toupper(static_cast<unsigned char>(written[0])) == 'A' + choice;
      if (is_letter || written == std::to_string(choice)) return choice;
    }
    return matcher.match(written);
  }

  double credit_for(const io::Row& row, const Prediction& prediction) override {
    if (prediction.labels.empty()) return 0;
    const ScoredLabel& best = prediction.labels[0];
    const bool is_right = std::ranges::any_of(row.labels, [&](const std::string& written) {
      return has_choices_ ? choice_named(written, row.choices) == best.index
                          : utf8::fold_case(written) == utf8::fold_case(best.label);
    });
    judgement_ = {{{.text = io::join(row.labels, "; ")}}, {{"", best.label, best.score, is_right ? 1.0 : 0}}};
    return is_right ? 1 : 0;
  }

  Score summarize(double mean_credit) const override { return {.metric = "accuracy", .value = mean_credit}; }

  bool has_choices_;
};

// Entity F1 as CoNLL scores it: an entity counts only with the right type and exactly the right words.

class EntityScorer final : public Scorer {
 public:
  explicit EntityScorer(const Description& model)
      : tags_(parse_tags(model.labels())), matcher_(model.labels()) {
    for (const EntityTag& tag : tags_) {
      if (!tag.type.empty()) count_of(tag.type);
    }
    known_types_ = counts_;
  }

 private:
  LabelScore& count_of(std::string_view type) {
    return counts_.try_emplace(utf8::fold_case(type), LabelScore{std::string(type)}).first->second;
  }

  /// A tag that the model lacks is kept: its entities are misses.
  std::vector<EntityTag> expected_tags(const io::Row& row) const {
    std::vector<EntityTag> tags;
    for (const std::string& written : row.tags) {
      const auto index = io::parse_number(written) ? matcher_.match(written) : matcher_.find(written);
      tags.push_back(index ? tags_[*index] : parse_tags({&written, 1})[0]);
    }
    return tags;
  }

  /// Each word's first token, or null. The row's text is its words, with or without spaces.
  static std::vector<const TaggedToken*> first_tokens(const io::Row& row,
                                                      const std::vector<TaggedToken>& tokens) {
    std::vector<const TaggedToken*> firsts;
    auto token = tokens.begin();
    size_t begin = 0;
    for (const std::string& word : row.words) {
      begin = row.text.find(word, begin);
      // A token that ends where this word starts is a lone space mark, or else the last word's.
      const bool follows_space = begin == 0 || row.text[begin - 1] == ' ';
      while (token != tokens.end() && token->span.end < begin + (follows_space ? 0 : 1)) ++token;
      const bool has_token = token != tokens.end() && token->span.begin < begin + word.size();
      firsts.push_back(has_token ? &*token : nullptr);
      begin += word.size();
    }
    return firsts;
  }

  Claim claim_of(const TagGroup& entity, const io::Row& row) {
    return {count_of(entity.type).label,
            io::join(std::span(row.words).subspan(entity.first, entity.end - entity.first), " ")};
  }

  double credit_for(const io::Row& row, const Prediction& prediction) override {
    const std::vector<const TaggedToken*> tokens = first_tokens(row, prediction.tokens);
    const std::vector<TagGroup> expected = group_tags(expected_tags(row));
    const std::vector<TagGroup> predicted = group_tags(io::transformed(tokens, [&](const TaggedToken* token) {
      return token != nullptr ? tags_[token->label] : EntityTag{};
    }));
    for (const TagGroup& entity : expected) {
      ++count_of(entity.type).expected;
      judgement_.expected.push_back(claim_of(entity, row));
    }

    auto candidate = expected.begin();
    for (const TagGroup& entity : predicted) {
      LabelScore& count = count_of(entity.type);
      ++count.predicted;
      Claim& claim = judgement_.given.emplace_back(claim_of(entity, row));
      for (size_t word = entity.first; word < entity.end; ++word)
        claim.score += tokens[word]->score / static_cast<float>(entity.end - entity.first);
      while (candidate != expected.end() && candidate->first < entity.first) ++candidate;
      if (candidate == expected.end() || candidate->first != entity.first || candidate->end != entity.end)
        continue;
      claim.credit = &count_of(candidate->type) == &count ? 1 : 0;
      count.correct += claim.is_right();
    }
    return 0;
  }

  Score summarize(double /*mean_credit*/) const override {
    std::vector<LabelScore> types;
    std::vector<std::string> unknown;
    std::vector<std::string> unlabelled;
    bool any_shared = false;
    for (const auto& [key, count] : counts_) {
      types.push_back(count);
      const bool is_known = known_types_.contains(key);
      any_shared |= is_known && count.expected > 0;
      if (!is_known) unknown.push_back(count.label);
      if (count.expected == 0 && count.predicted > 0) unlabelled.push_back(count.label);
    }
    if (!unknown.empty() && !any_shared) {
      fail(ErrorCode::BadInput,
           "the model has none of the data's tags ({:.200}); rename them to those that `textlite inspect` "
           "lists, or pick another column with --label-column",
           io::join(unknown, ", "));
    }
    Score score = pooled_f1(std::move(types));
    if (!unknown.empty())
      score.warnings.push_back(
          fmt::format("the model has no tag for {:.200}, so those are all missed", io::join(unknown, ", ")));
    if (!unlabelled.empty())
      score.warnings.push_back(fmt::format("the data has no {:.200}, so all that were found count as wrong",
                                           io::join(unlabelled, ", ")));
    return score;
  }

  std::vector<EntityTag> tags_;
  LabelMatcher matcher_;
  /// By the type's name, case-folded.
  std::map<std::string, LabelScore> counts_;
  std::map<std::string, LabelScore> known_types_;
};

class CorrelationScorer final : public Scorer {
  double credit_for(const io::Row& row, const Prediction& prediction) override {
    const std::string written = row.labels.empty() ? "" : row.labels[0];
    const std::optional<double> expected = io::parse_number(written);
    if (!expected || row.labels.size() > 1) {
      fail(ErrorCode::BadInput,
           "the model gives a score, so the label must be one number, not '{:.80}'; pick the column with "
           "--label-column",
           written);
    }
    if (!prediction.similarity && prediction.scores.empty()) {
      fail(ErrorCode::BadInput,
           "embeddings are scored by comparing two texts; name the second with --pair-column");
    }
    expected_.push_back(*expected);
    predicted_.push_back(prediction.similarity ? *prediction.similarity : prediction.scores[0]);
    return 0;
  }

  Score summarize(double /*mean_credit*/) const override {
    if (std::adjacent_find(expected_.begin(), expected_.end(), std::not_equal_to()) == expected_.end()) {
      fail(ErrorCode::BadInput,
           "a correlation needs rows with different scores, and the data has only one score");
    }
    return {.metric = "spearman",
            .value = spearman(predicted_, expected_),
            .details = {{"pearson", pearson(predicted_, expected_)}}};
  }

  std::vector<double> expected_;
  std::vector<double> predicted_;
};

/// As SQuAD 2.0 scores: only the empty answer is right for a question that has none.
class AnswerScorer final : public Scorer {
  double credit_for(const io::Row& row, const Prediction& prediction) override {
    std::vector<std::string> accepted = row.answers;
    std::erase_if(accepted, [](const std::string& answer) { return answer_words(answer).empty(); });
    Tally& tally = accepted.empty() ? unanswerable_ : answerable_;
    if (accepted.empty()) accepted.emplace_back();

    const std::string& text = prediction.answer.text;
    double best = 0;
    bool is_exact = false;
    for (const std::string& expected : accepted) {
      best = std::max(best, answer_f1(text, expected));
      is_exact |= answer_words(text) == answer_words(expected);
    }
    ++tally.questions;
    tally.f1 += best;
    exact_ += is_exact;
    judgement_ = {{{.text = accepted[0]}}, {{"", text, prediction.answer.score, best}}};
    return best;
  }

  Score summarize(double mean_credit) const override {
    Score score{.metric = "f1",
                .value = mean_credit,
                .details = {{"exact_match", exact_ / (answerable_.questions + unanswerable_.questions)}}};
    if (answerable_.questions > 0 && unanswerable_.questions > 0) {
      score.details.push_back({"has_answer_f1", answerable_.f1 / answerable_.questions});
      score.details.push_back({"no_answer_f1", unanswerable_.f1 / unanswerable_.questions});
    }
    return score;
  }

  struct Tally {
    double questions = 0;
    double f1 = 0;
  };
  Tally answerable_;
  Tally unanswerable_;
  double exact_ = 0;
};

}  // namespace

double mean_f1_of_used(std::vector<LabelScore>& labels) {
  std::erase_if(labels, [](const LabelScore& label) { return label.expected == 0 && label.predicted == 0; });
  double total = 0;
  for (const LabelScore& label : labels) total += label.f1();
  return labels.empty() ? 0 : total / labels.size();
}

Score pooled_f1(std::vector<LabelScore> labels) {
  const double mean_f1 = mean_f1_of_used(labels);
  LabelScore all;
  for (const LabelScore& label : labels) {
    all.expected += label.expected;
    all.predicted += label.predicted;
    all.correct += label.correct;
  }
  return {.metric = "f1",
          .value = all.f1(),
          .details = {{"precision", all.precision()}, {"recall", all.recall()}, {"macro_f1", mean_f1}},
          .labels = std::move(labels)};
}

void write_json(std::span<const LabelScore> labels, io::JsonWriter& json) {
  json.objects(labels, [&](const LabelScore& label) {
    json.field("label", label.label).field("precision", label.precision()).field("recall", label.recall());
    json.field("f1", label.f1()).field("support", label.expected);
  });
}

std::unique_ptr<Scorer> Scorer::create(const Description& model, float least_score) {
  switch (model.task()) {
    case Task::TextClassification:
    case Task::ImageClassification:
      if (model.is_regression()) return std::make_unique<CorrelationScorer>();
      return std::make_unique<ClassScorer>(model, least_score);
    case Task::TokenClassification:
      return std::make_unique<EntityScorer>(model);
    case Task::QuestionAnswering:
      return std::make_unique<AnswerScorer>();
    case Task::FillMask:
    case Task::MultipleChoice:
      return std::make_unique<TopChoiceScorer>(model.task() == Task::MultipleChoice);
    default:
      if (model.takes_pairs()) return std::make_unique<CorrelationScorer>();
      fail(ErrorCode::BadInput,
           "the model gives no labels, answers or text embeddings, so there is nothing to score");
  }
}

Judgement Scorer::add(const io::Row& row, const Prediction& prediction) {
  total_credit_ += in_context(row.place, [&] { return credit_for(row, prediction); });
  ++rows_;
  truncated_ += prediction.truncated;
  return std::exchange(judgement_, {});
}

Score Scorer::result() const {
  if (rows_ == 0) fail(ErrorCode::BadInput, "the data has no labelled row to score");
  Score score = summarize(total_credit_ / rows_);
  score.rows = rows_;
  score.truncated = truncated_;
  return score;
}

Score score(const Description& model, std::span<const io::Row> rows,
            std::span<const Prediction> predictions) {
  const std::unique_ptr<Scorer> scorer = Scorer::create(model);
  for (size_t row = 0; row < rows.size(); ++row) scorer->add(rows[row], predictions[row]);
  return scorer->result();
}

std::string summary_of(const Description& model, std::string_view text, const Prediction& prediction) {
  if (prediction.similarity) return fmt::format("{:.4f}", *prediction.similarity);
  if (model.is_regression() && !prediction.scores.empty()) return fmt::format("{:.4f}", prediction.scores[0]);
  if (model.task() == Task::QuestionAnswering) return prediction.answer.text;
  if (!model.is_multi_label() && !prediction.labels.empty()) return prediction.labels[0].label;

  std::string summary;
  const auto append = [&](const std::string& part) { summary += (summary.empty() ? "" : ", ") + part; };
  for (const Entity& entity : prediction.entities)
    append(fmt::format("{} ({})", text_in(text, entity.span), entity.label));
  for (const ScoredLabel& label : prediction.labels) {
    if (label.score >= kMultiLabelThreshold) append(label.label);
  }
  return summary;
}

}  // namespace textlite::evaluate
