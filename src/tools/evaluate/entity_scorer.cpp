// Entity F1 as CoNLL scores it: an entity counts only with the right type and exactly the right words.

#include <algorithm>
#include <map>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tasks/tags.h"
#include "tools/evaluate/label_matcher.h"
#include "tools/evaluate/score.h"
#include "tools/io/text.h"

namespace textlite::evaluate {
namespace {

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

  /// Each word has its first token's tag. The row's text is its words, joined by spaces.
  std::vector<EntityTag> predicted_tags(const io::Row& row, const std::vector<TaggedToken>& tokens) const {
    std::vector<EntityTag> tags;
    auto token = tokens.begin();
    size_t begin = 0;
    for (const std::string& word : row.words) {
      while (token != tokens.end() && token->span.end < begin) ++token;
      const bool has_token = token != tokens.end() && token->span.begin < begin + word.size();
      tags.push_back(has_token ? tags_[token->label] : EntityTag{});
      begin += word.size() + 1;
    }
    return tags;
  }

  double credit_for(const io::Row& row, const Prediction& prediction) override {
    const std::vector<TagGroup> expected = group_tags(expected_tags(row));
    const std::vector<TagGroup> predicted = group_tags(predicted_tags(row, prediction.tokens));
    for (const TagGroup& entity : expected) ++count_of(entity.type).expected;

    auto candidate = expected.begin();
    for (const TagGroup& entity : predicted) {
      LabelScore& count = count_of(entity.type);
      ++count.predicted;
      while (candidate != expected.end() && candidate->first < entity.first) ++candidate;
      if (candidate == expected.end() || candidate->first != entity.first || candidate->end != entity.end)
        continue;
      count.correct += &count_of(candidate->type) == &count;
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

}  // namespace

std::unique_ptr<Scorer> make_entity_scorer(const Description& model) {
  return std::make_unique<EntityScorer>(model);
}

}  // namespace textlite::evaluate
