#include "tools/quantize/trim_vocabulary.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/graph/graph_editor.h"
#include "device/tasks/description.h"
#include "device/tokenize/tokenizer.h"
#include "device/tokenize/unicode.h"
#include "tools/io/text.h"
#include "tools/mediapipe/vocabulary.h"
#include "tools/quantize/layers.h"

namespace textlite::quantize {
namespace {

constexpr int32_t kFixedIdLimit = 1024;
constexpr size_t kFilledShare = 5;  // one token in this many
/// Multilingual vocabularies have 15,000, most of them rare ideographs.
constexpr size_t kMostCharacters = 6000;

// The token as text, with a space where a word begins or ends.
std::string spaced_spelling(const TokenizerSpec& spec, std::string_view token) {
  const std::string& prefix = spec.continuation_prefix;
  const std::string& suffix = spec.word_suffix;
  if (token.starts_with(tokenize::kSpaceMark))
    return " " + std::string(token.substr(tokenize::kSpaceMark.size()));
  if (!suffix.empty() && token.ends_with(suffix))
    return std::string(token.substr(0, token.size() - suffix.size())) + " ";
  return token.starts_with(prefix) ? std::string(token.substr(prefix.size())) : " " + std::string(token);
}

// Visits each run of three characters, packed into a number.
template <typename Visit>
void for_each_trigram(std::string_view text, Visit visit) {
  constexpr int kBits = 21;
  uint64_t window = 0;
  for (size_t position = 0, count = 1; position < text.size(); ++count) {
    window = ((window << kBits) | utf8::next(text, position)) & ((uint64_t{1} << (3 * kBits)) - 1);
    if (count >= 3) visit(window);
  }
}

/// Decides which symbols stay: the tokens, and then BPE's hidden symbols.
class TokenChoice {
 public:
  explicit TokenChoice(const TokenizerSpec& spec)
      : spec_(spec), kept_(spec.tokens.size() + spec.hidden_symbols.size()), parts_(kept_.size()) {
    for (const std::string& token : spec.tokens) spellings_.push_back(spaced_spelling(spec, token));
    for (const BpeMerge& merge : spec.merges)
      parts_[merge.merged].insert(parts_[merge.merged].end(), {merge.left, merge.right});
    if (spec.model == SubwordModel::SentencePieceBpe) find_implied_merges();
  }

  void keep_special_tokens() {
    const SpecialIds& roles = spec_.special_ids;
    std::vector<int32_t> ids{spec_.unknown_id, roles.unknown, roles.pad, roles.cls, roles.sep, roles.mask};
    for (const TemplateItem& item : spec_.single_template) ids.push_back(item.id);
    for (const TemplateItem& item : spec_.pair_template) ids.push_back(item.id);
    int32_t last_fixed = -1;
    for (const int32_t id : ids) {
      if (id >= 0) keep(id);
      if (id < kFixedIdLimit) last_fixed = std::max(last_fixed, id);
    }
    for (int32_t id = 0; id < last_fixed; ++id) keep(id);
    for (const AddedToken& token : spec_.added_tokens) keep(token.id);
    for (const int32_t id : spec_.reserved_ids) keep(id);
  }

  void keep_characters() {
    size_t characters = 0;
    for (const int32_t id : by_likelihood()) {
      std::string bare = spellings_[id];
      std::erase(bare, ' ');
      const bool is_byte = spec_.byte_fallback && spec_.tokens[id].starts_with("<0x");
      const bool is_character = !spec_.tokens[id].empty() && utf8::count_code_points(bare) <= 1;
      // Three bytes or more are past the alphabets.
      if (is_byte || (is_character && (++characters <= kMostCharacters || bare.size() < 3))) keep(id);
    }
  }

  /// The commonest first, until there are `most` tokens in all.
  void keep_tokens_of(std::span<const std::string> corpus, size_t most) {
    const Tokenizer tokenizer(serialize_tokenizer(spec_));
    std::vector<int64_t> uses(spec_.tokens.size());
    for (const std::string& text : corpus) {
      std::string spelled;
      for (const int32_t id : tokenizer.encode(text, {.add_special_tokens = false}).ids) {
        ++uses[id];
        spelled += spellings_[id];
      }
      for_each_trigram(spelled, [&](uint64_t trigram) { corpus_trigrams_.insert(trigram); });
    }
    std::vector<int32_t> ids = by_likelihood();
    std::ranges::stable_sort(ids, std::greater(), [&](int32_t id) { return uses[id]; });
    for (const int32_t id : ids) {
      if (uses[id] > 0 && kept_count_ < most) keep(id);
    }
  }

  // A corpus never holds every word of its languages, but it does show how they are spelt.
  void keep_lookalikes(size_t most) {
    for (const int32_t id : by_likelihood()) {
      if (kept_count_ >= most) return;
      size_t trigrams = 0;
      size_t seen = 0;
      for_each_trigram(spellings_[id], [&](uint64_t trigram) {
        ++trigrams;
        seen += corpus_trigrams_.count(trigram);
      });
      const bool is_short_ascii = spellings_[id].size() == 2;
      if (seen == trigrams && (trigrams > 0 || is_short_ascii)) keep(id);
    }
  }

  /// Ascending.
  std::vector<int32_t> kept() const {
    std::vector<int32_t> symbols;
    for (int32_t symbol = 0; symbol < std::ssize(kept_); ++symbol) {
      if (kept_[symbol]) symbols.push_back(symbol);
    }
    return symbols;
  }

 private:
  std::vector<int32_t> by_likelihood() const {
    std::vector<int32_t> ids(spec_.tokens.size());
    std::iota(ids.begin(), ids.end(), 0);
    const auto score_of = [&](int32_t id) { return spec_.scores[id]; };
    if (spec_.scores.size() >= ids.size()) std::ranges::stable_sort(ids, std::greater(), score_of);
    return ids;
  }

  // SentencePiece merges any two pieces that make a third.
  void find_implied_merges() {
    std::unordered_map<std::string_view, int32_t> ids;
    for (int32_t id = 0; id < spec_.tokens.size(); ++id) ids[spec_.tokens[id]] = id;
    for (const auto& [token, id] : ids) {
      for (size_t cut = 1; cut < token.size(); ++cut) {
        const auto left = ids.find(token.substr(0, cut));
        const auto right = ids.find(token.substr(cut));
        if (left != ids.end() && right != ids.end())
          parts_[id].insert(parts_[id].end(), {left->second, right->second});
      }
    }
  }

  // BPE reaches a token only through its parts.
  void keep(int32_t symbol) {
    for (waiting_.push_back(symbol); !waiting_.empty();) {
      const int32_t next = waiting_.back();
      waiting_.pop_back();
      if (kept_[next]) continue;
      kept_[next] = true;
      ++kept_count_;
      waiting_.insert(waiting_.end(), parts_[next].begin(), parts_[next].end());
    }
  }

  const TokenizerSpec& spec_;
  std::vector<bool> kept_;
  size_t kept_count_ = 0;
  std::vector<std::vector<int32_t>> parts_;
  std::vector<std::string> spellings_;
  std::unordered_set<uint64_t> corpus_trigrams_;
  std::vector<int32_t> waiting_;
};

void renumber_tokens(TokenizerSpec& spec, const std::vector<int32_t>& new_ids) {
  const auto renumber = [&](int32_t& id) { id = id < 0 ? id : new_ids[id]; };
  std::erase_if(spec.merges, [&](const BpeMerge& merge) { return new_ids[merge.merged] < 0; });
  for (BpeMerge& merge : spec.merges)
    merge = {new_ids[merge.left], new_ids[merge.right], new_ids[merge.merged]};
  SpecialIds& roles = spec.special_ids;
  for (int32_t* id : {&spec.unknown_id, &roles.unknown, &roles.pad, &roles.cls, &roles.sep, &roles.mask})
    renumber(*id);
  for (AddedToken& token : spec.added_tokens) renumber(token.id);
  for (TemplateItem& item : spec.single_template) renumber(item.id);
  for (TemplateItem& item : spec.pair_template) renumber(item.id);
  for (int32_t& id : spec.reserved_ids) renumber(id);
  for (int32_t& id : spec.atomic_ids) renumber(id);
  std::erase(spec.atomic_ids, -1);
  std::ranges::sort(spec.atomic_ids);
}

/// The tokenizer of these symbols, in this order. Tokens must come before hidden symbols.
TokenizerSpec with_symbols(const TokenizerSpec& spec, std::span<const int32_t> symbols) {
  TokenizerSpec result = spec;
  result.tokens.clear();
  result.hidden_symbols.clear();
  result.scores.clear();
  std::vector<int32_t> new_ids(spec.tokens.size() + spec.hidden_symbols.size(), -1);
  for (const int32_t symbol : symbols) {
    new_ids[symbol] = result.tokens.size() + result.hidden_symbols.size();
    if (symbol < spec.scores.size()) result.scores.push_back(spec.scores[symbol]);
    if (symbol < spec.tokens.size()) {
      result.tokens.push_back(spec.tokens[symbol]);
    } else {
      result.hidden_symbols.push_back(spec.hidden_symbols[symbol - spec.tokens.size()]);
    }
  }
  renumber_tokens(result, new_ids);
  return result;
}

class RowTrimmer {
 public:
  RowTrimmer(Graph& graph, std::span<const int32_t> kept) : graph_(graph), kept_(kept) {}

  /// Returns whether there was one.
  bool trim_tables_of(TensorId ids) {
    const std::vector<size_t> lookups = lookups_of(graph_, ids);
    for (const size_t index : lookups) {
      Operator& op = graph_.operators[index];
      trim_rows(op.inputs[weight_use(graph_, op)->input]);
    }
    return !lookups.empty();
  }

  /// `scores` has one for each token. It comes from one FULLY_CONNECTED, or from the sum of several.
  void trim_decoder_of(TensorId scores) {
    std::set<TensorId> untrimmed = {scores};
    for (auto op = graph_.operators.rbegin(); op != graph_.operators.rend(); ++op) {
      if (op->code != OpCode::Add && op->code != OpCode::FullyConnected) continue;
      Tensor& result = graph_.tensors[op->outputs[0]];
      if (result.shape.rank() == 0 || untrimmed.erase(op->outputs[0]) == 0) continue;
      result.shape[-1] = static_cast<int32_t>(kept_.size());
      if (result.signature) (*result.signature)[-1] = result.shape[-1];
      if (op->code == OpCode::Add) {
        untrimmed.insert(op->inputs.begin(), op->inputs.end());
        continue;
      }
      trim_rows(op->inputs[1]);
      if (op->input(2) != kNoTensor) trim_rows(op->inputs[2]);
    }
    if (!untrimmed.empty()) {
      fail(ErrorCode::Unsupported, "the decoder at {} cannot be trimmed; export the model again",
           graph_.tensors[*untrimmed.begin()].name);
    }
  }

 private:
  /// Points `id` at a new constant. Tied weights stay tied.
  void trim_rows(TensorId& id) {
    Tensor tensor = graph_.tensors[id];
    if (!is_float_constant(tensor) || tensor.shape.rank() == 0 ||
        tensor.shape[0] <= std::ranges::max(kept_)) {
      fail(ErrorCode::Damaged, "{} has no row for each of the tokenizer's tokens; export the model again",
           tensor.name);
    }
    const auto [trimmed, is_new] = trimmed_.try_emplace(tensor.data.data());
    if (is_new) {
      const WeightMatrix whole = WeightMatrix::of(tensor);
      tensor.data = whole.select_rows(kept_).data;
      tensor.shape[0] = static_cast<int32_t>(kept_.size());
      whole.data.release_pages();
      trimmed->second = graph_.add(std::move(tensor));
    }
    id = trimmed->second;
  }

  Graph& graph_;
  std::span<const int32_t> kept_;
  std::map<const void*, TensorId> trimmed_;
};

void trim_piece_table(std::span<const int32_t> old_ids, Tensor& table) {
  const std::span<const uint8_t> whole = table.data.as<uint8_t>();
  if (std::ssize(whole) <= int64_t{std::ranges::max(old_ids)} + mediapipe::kUnknownPieces)
    fail(ErrorCode::Damaged, "{} has no row for each token; export the model again", table.name);
  std::vector<uint8_t> kept = io::transformed(old_ids, [&](int32_t id) { return whole[id]; });
  kept.insert(kept.end(), whole.end() - mediapipe::kUnknownPieces, whole.end());
  table.shape = {static_cast<int32_t>(kept.size())};
  table.data = Bytes::own(std::move(kept));
}

/// Such as those of a prompt that the graph adds. The first id past the vocabulary stays the first past it.
void renumber_constant_ids(std::span<const int32_t> old_ids, Graph& graph) {
  for (Tensor& tensor : graph.tensors) {
    if (tensor.name == mediapipe::kPieceTableName) trim_piece_table(old_ids, tensor);
    if (!tensor.name.starts_with(mediapipe::kTokenIdsPrefix) || tensor.type != DType::Int32) continue;
    tensor.data = Bytes::own(io::transformed(tensor.data.as<int32_t>(), [&](int32_t id) {
      return static_cast<int32_t>(std::ranges::find(old_ids, id) - old_ids.begin());
    }));
  }
}

}  // namespace

TrimmedTokenizer trim_tokenizer(const TokenizerSpec& spec, std::span<const std::string> corpus,
                                std::span<const std::string> held_out, std::optional<size_t> tokens) {
  TokenChoice choice(spec);
  choice.keep_special_tokens();
  choice.keep_characters();
  choice.keep_tokens_of(corpus, tokens.value_or(SIZE_MAX));
  choice.keep_lookalikes(tokens.value_or(spec.tokens.size() / kFilledShare));
  const std::vector<int32_t> first = choice.kept();

  choice.keep_tokens_of(held_out, tokens.value_or(SIZE_MAX));
  std::vector<int32_t> symbols = first;
  std::ranges::set_difference(choice.kept(), first, std::back_inserter(symbols));
  const auto hidden = std::stable_partition(symbols.begin(), symbols.end(),
                                            [&](int32_t symbol) { return symbol < std::ssize(spec.tokens); });
  return {with_symbols(spec, symbols), with_symbols(spec, first), std::vector(symbols.begin(), hidden)};
}

TrimmedModel trim_vocabulary(const ModelFile& model, std::vector<std::string> corpus,
                             std::span<const std::string> held_out, std::optional<size_t> tokens) {
  const Description description = describe(model);
  Manifest manifest = description.manifest;
  const std::optional<size_t> ids = find_port(description.inputs, {"input_ids"});
  if (manifest.tokenizer.empty() || !ids) {
    fail(ErrorCode::Unsupported,
         "--trim-vocabulary needs a text model that `textlite export` wrote, with its tokenizer");
  }
  for (const Prompt& prompt : manifest.prompts) corpus.push_back(prompt.text);
  const TokenizerSpec whole = parse_tokenizer(manifest.tokenizer);
  const TrimmedTokenizer trimmed = trim_tokenizer(whole, corpus, held_out, tokens);

  TrimmedModel result{model, serialize_tokenizer(trimmed.spec), whole.tokens.size(), trimmed.old_ids.size()};
  Graph& graph = result.model.graphs[description.graph];
  RowTrimmer trimmer(graph, trimmed.old_ids);
  if (!trimmer.trim_tables_of(graph.inputs[*ids]))
    fail(ErrorCode::Unsupported, "the model has no word table to trim");
  if (manifest.task == Task::FillMask) trimmer.trim_decoder_of(graph.outputs[description.heads.at(0).output]);
  renumber_constant_ids(trimmed.old_ids, graph);
  drop_unused_tensors(result.model);

  const auto pad = std::find(trimmed.old_ids.begin(), trimmed.old_ids.end(), manifest.pad_id);
  manifest.pad_id = pad == trimmed.old_ids.end() ? 0 : static_cast<int32_t>(pad - trimmed.old_ids.begin());
  manifest.tokenizer = serialize_tokenizer(trimmed.without_held_out);
  write_manifest(manifest, result.model);
  return result;
}

void TrimmedModel::finish(ModelFile& file) const {
  Manifest manifest = describe(file).manifest;
  manifest.tokenizer = tokenizer;
  write_manifest(manifest, file);
}

}  // namespace textlite::quantize
