#include "tools/export/static_model.h"

#include <algorithm>
#include <cmath>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/runtime/executor.h"
#include "device/tasks/values.h"
#include "tools/export/family.h"
#include "tools/export/fold_constants.h"
#include "tools/export/principal_axes.h"
#include "tools/io/text.h"

namespace textlite::exporter {
namespace {

/// For a model that states no limit.
constexpr int32_t kMostStaticTokens = 1 << 16;
constexpr int32_t kModel2VecTokens = 512;
/// With BERT's vocabulary, a table in int8 then takes 6 MB.
constexpr int32_t kDistilledWidth = 192;

struct StaticTable {
  int32_t width = 0;
  std::vector<float> values;

  int32_t rows() const { return static_cast<int32_t>(values.size() / width); }
  float* row(size_t index) { return &values[index * width]; }
};

Graph static_graph(ModelParts& parts, StaticTable table, LoadedTokenizer tokenizer, TokenMean mean,
                   const ExportRequest& request, Manifest& manifest, Reporter& reporter) {
  TokenizerSpec& spec = tokenizer.spec;
  spec.single_template = TokenizerSpec().single_template;
  spec.pair_template = TokenizerSpec().pair_template;
  EncoderSpec encoder{.width = table.width};
  EmbeddingSpec& embeddings = encoder.embeddings;
  embeddings = {.vocabulary = table.rows(),
                .width = table.width,
                .words = "embeddings",
                .positions = "",
                .position_count = kMostStaticTokens,
                .takes_types = false,
                .norm = ""};
  if (mean == TokenMean::KnownTokens && spec.special_ids.unknown >= 0)
    embeddings.unpooled_token = spec.special_ids.unknown;

  const SentenceModules& modules = parts.modules;
  const bool only_averages = !modules.setfit && !modules.kept_width && !modules.dimensions &&
                             std::ranges::all_of(modules.vector_modules, &VectorModule::normalizes);
  if (only_averages) manifest.token_mean = mean;
  const Shape shape{table.rows(), table.width};
  WeightStore weights({{"embeddings.weight", {DType::Float32, shape, Bytes::own(std::move(table.values))}}},
                      "");
  TextModel model{request, parts, manifest, std::move(encoder), std::move(tokenizer)};
  return finish_text_model(model, weights, reporter);
}

/// model2vec stores an int8 table with no scale, and its mapping as integers.
std::vector<float> numbers_in(const Weight& weight) {
  if (weight.type != DType::Int8 && weight.type != DType::Int32 && weight.type != DType::Int64)
    return weight.floats();
  const Bytes bytes = weight.data.aligned(alignof(int64_t));
  return real_values({weight.type, weight.shape, bytes.data(), bytes.size()}, {});
}

/// A row for each token: the table's own row or the one that `mapping` names, times any of `weights`.
StaticTable read_token_vectors(Weights stored, std::optional<int32_t> dimensions) {
  const auto take = [&](const char* name) {
    auto entry = stored.extract(name);
    return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
  };
  std::optional<Weight> table = take("embeddings");
  if (!table) table = take("embedding.weight");
  const std::optional<Weight> mapping = take("mapping");
  const std::optional<Weight> weights = take("weights");
  if (!stored.empty()) {
    fail(ErrorCode::Unsupported,
         "the weight {:.200} is no part of a dense static embedder, which is all that textlite implements",
         stored.begin()->first);
  }
  if (!table || table->shape.rank() != 2 || table->shape.count() == 0)
    fail(ErrorCode::Damaged, "the weights hold no table of token vectors; save the model again");
  if (dimensions) check_dimensions(*dimensions, table->shape[1]);

  const std::vector<float> values = numbers_in(*table);
  const std::vector<float> rows = mapping ? numbers_in(*mapping) : std::vector<float>();
  const size_t tokens = mapping ? rows.size() : table->shape[0];
  const std::vector<float> factors = weights ? numbers_in(*weights) : std::vector<float>(tokens, 1);
  const auto is_row = [&](float row) { return row >= 0 && row < static_cast<float>(table->shape[0]); };
  if (tokens == 0 || factors.size() != tokens || !std::ranges::all_of(rows, is_row))
    fail(ErrorCode::Damaged, "\"mapping\" or \"weights\" does not fit the table; save the model again");

  StaticTable result{dimensions.value_or(table->shape[1])};
  result.values.resize(byte_size(DType::Float32, static_cast<int64_t>(tokens) * result.width) /
                       sizeof(float));
  for (size_t token = 0; token < tokens; ++token) {
    const float* const row = &values[(mapping ? static_cast<size_t>(rows[token]) : token) * table->shape[1]];
    std::transform(row, row + result.width, result.row(token),
                   [&](float value) { return value * factors[token]; });
  }
  return result;
}

int64_t median_token_length(const TokenizerSpec& spec) {
  std::vector<size_t> lengths;
  for (const std::string& token : spec.tokens) {
    if (!token.empty()) lengths.push_back(utf8::count_code_points(token));
  }
  std::ranges::sort(lengths);
  return lengths.empty()
             ? 0
             : static_cast<int64_t>(lengths[(lengths.size() - 1) / 2] + lengths[lengths.size() / 2]) / 2;
}

/// The teacher's embedding of each token alone, among the special tokens that it puts around a text.
StaticTable embed_each_token(const Graph& teacher, const TokenizerSpec& spec, int32_t tokens, int threads,
                             Reporter& reporter) {
  constexpr int32_t kTokensAtOnce = 512;
  const Plan plan(teacher);
  ThreadPool pool(threads);
  Executor executor(plan, pool);
  const size_t length = spec.single_template.size();
  const std::vector<int32_t> mask(length, 1);
  const std::vector<int32_t> types =
      io::transformed(spec.single_template, [](TemplateItem item) { return item.type_id; });
  const auto view = [&](const int32_t* row) {
    return TensorView{DType::Int32, {1, static_cast<int32_t>(length)}, row, length * sizeof(int32_t)};
  };

  StaticTable result{teacher.tensors[teacher.outputs[0]].shape[-1]};
  result.values.resize(size_t{1} * tokens * result.width);
  for (int32_t first = 0; first < tokens; first += kTokensAtOnce) {
    const int32_t count = std::min(kTokensAtOnce, tokens - first);
    std::vector<int32_t> ids;
    for (const int32_t id : consecutive(first, count)) {
      for (const TemplateItem& item : spec.single_template) ids.push_back(item.id < 0 ? id : item.id);
    }
    std::vector<std::array<TensorView, 3>> feeds;
    for (size_t start = 0; start < ids.size(); start += length)
      feeds.push_back({view(&ids[start]), view(mask.data()), view(types.data())});
    executor.run_many(std::vector<TensorViews>(feeds.begin(), feeds.end()),
                      [&](size_t index, TensorViews outputs) {
                        std::ranges::copy(outputs[0].as<float>(), result.row(first + index));
                      });
    reporter.progress("distilling", first + count, tokens);
  }
  return result;
}

/// Whether a text can have the token, and it says something. BERT's vocabulary keeps spare places.
std::vector<bool> meaningful_tokens(const TokenizerSpec& spec, int32_t tokens) {
  std::vector<bool> meaningful(tokens);
  for (int32_t id = 0; id < tokens; ++id)
    meaningful[id] = !spec.tokens[id].empty() && !spec.tokens[id].starts_with("[unused");
  for (const AddedToken& token : spec.added_tokens) {
    if (token.special && token.id < tokens) meaningful[token.id] = false;
  }
  return meaningful;
}

/// Centres the vectors, and turns them to their first `width` principal axes, half whitened. Each is then
/// weighted by how far it lay from the centre, which is little for a word that says little, and by SIF (Arora
/// and others, 2017), with frequencies from Zipf's law: vocabularies list their common tokens first.
StaticTable reduce_and_weigh(StaticTable teacher, const std::vector<bool>& meaningful, int32_t width,
                             int threads) {
  constexpr double kSmoothing = 1e-4;
  const kernels::ElementwiseKernels& simd = kernels::elementwise();
  const int32_t tokens = teacher.rows();
  const auto count = static_cast<float>(std::ranges::count(meaningful, true));
  std::vector<float> centre(teacher.width);
  double harmonic_sum = 0;
  for (int32_t id = 0, rank = 2; id < tokens; ++id) {
    if (!meaningful[id]) continue;
    simd.add_scaled(teacher.row(id), 1 / count, centre.data(), teacher.width);
    harmonic_sum += 1.0 / rank++;
  }
  for (int32_t id = 0; id < tokens; ++id) {
    simd.add_scaled(centre.data(), -1, teacher.row(id), teacher.width);
    if (!meaningful[id]) std::fill_n(teacher.row(id), teacher.width, 0.0F);
  }

  ThreadPool pool(threads);
  const auto centred = kernels::MatrixView::row_major(teacher.values.data(), tokens, teacher.width);
  std::vector<float> projection;
  const std::vector<PrincipalAxis> axes = principal_axes(centred, pool);
  for (const PrincipalAxis& axis : std::span(axes).first(width)) {
    // Axes with almost no variance hold only rounding errors, which must not be blown up.
    const float factor = std::pow(axis.variance + 1e-4F * axes[0].variance + 1e-30F, -0.25F);
    for (const float value : axis.direction) projection.push_back(factor * value);
  }
  StaticTable result{width, std::vector<float>(size_t{1} * tokens * width)};
  kernels::gemm(centred, kernels::MatrixView::row_major(projection.data(), width, teacher.width).transposed(),
                result.values.data(), width, pool);

  for (int32_t id = 0, rank = 2; id < tokens; ++id) {
    if (!meaningful[id]) continue;
    const double frequency = 1 / (harmonic_sum * rank++);
    const double distance = std::sqrt(simd.dot(teacher.row(id), teacher.row(id), teacher.width));
    const auto weight = static_cast<float>(distance * kSmoothing / (kSmoothing + frequency));
    simd.binary(kernels::Binary::Mul, kernels::Broadcast::Right, result.row(id), &weight, result.row(id),
                width);
  }
  return result;
}

}  // namespace

Graph convert_static_model(ModelParts& parts, const ExportRequest& request, Manifest& manifest,
                           Reporter& reporter) {
  SentenceModules& modules = parts.modules;
  const Config config = parts.files.config_or_empty("config.json");
  if (request.task != Task::FeatureExtraction &&
      (config.has("head_config") || parts.files.has("pipeline.skops"))) {
    fail(ErrorCode::Unsupported,
         "textlite does not read model2vec's classifiers; give --task feature-extraction to export the "
         "embedder alone, or train a head with `textlite train --encoder`");
  }
  LoadedTokenizer tokenizer = load_tokenizer_json(parts.files);
  const Weights stored = parts.files.weights();
  const bool is_model2vec = stored.contains("embeddings");
  if (is_model2vec) {
    const bool has_limit = !is_null(config, "max_length");
    const int32_t limit = std::min(config.size("max_length", kModel2VecTokens), kMostStaticTokens);
    tokenizer.model_max_length = has_limit ? limit : kMostStaticTokens;
    tokenizer.spec.truncate_left = false;
    if (has_limit)
      manifest.max_characters =
          static_cast<int32_t>(std::min<int64_t>(limit * median_token_length(tokenizer.spec), INT32_MAX));
    if (config.flag("normalize", false) && !modules.normalizes())
      modules.vector_modules.push_back({"Normalize", parts.files});
  }
  // Cutting the table itself makes the file smaller.
  const bool cuts_table = std::ranges::all_of(modules.vector_modules, &VectorModule::normalizes);
  if (cuts_table && modules.dimensions) modules.kept_width.reset();
  StaticTable table =
      read_token_vectors(stored, cuts_table ? std::exchange(modules.dimensions, {}) : std::nullopt);
  if (table.rows() < std::ssize(tokenizer.spec.tokens)) {
    fail(ErrorCode::Damaged,
         "the tokenizer has {} tokens and the table only {}; check that they belong together",
         tokenizer.spec.tokens.size(), table.rows());
  }
  if (!config.has("model_type"))
    parts.files = parts.files.with_config(config.updated(R"({"model_type": "model2vec"})"));
  return static_graph(parts, std::move(table), std::move(tokenizer),
                      is_model2vec ? TokenMean::KnownTokens : TokenMean::AllTokens, request, manifest,
                      reporter);
}

Graph distil_static_model(ModelParts& parts, EncoderSpec encoder, const ExportRequest& request,
                          Manifest& manifest, Reporter& reporter) {
  // A vector's length tells how much its token says, so the teacher must not normalize it.
  SentenceModules& modules = parts.modules;
  while (modules.normalizes()) modules.vector_modules.pop_back();
  modules.dimensions = modules.kept_width = std::nullopt;
  Manifest described;
  const int32_t vocabulary = encoder.embeddings.vocabulary;
  Graph graph =
      convert_text_model(parts, std::move(encoder), {.task = Task::FeatureExtraction}, described, reporter);
  if (described.tokenizer.empty())
    fail(ErrorCode::BadInput, "--static needs the model's tokenizer; save that beside the model");
  ModelFile teacher = model_of(fold_constants(std::move(graph)));
  write_manifest(described, teacher);
  const int32_t teacher_width = teacher.graphs[0].tensors[teacher.graphs[0].outputs[0]].shape[-1];
  const int32_t width = request.dimensions.value_or(std::min(kDistilledWidth, teacher_width));
  check_dimensions(width, teacher_width);
  if (request.prepare_teacher) teacher = request.prepare_teacher(std::move(teacher));

  LoadedTokenizer tokenizer{parse_tokenizer(described.tokenizer)};
  const auto all_tokens = static_cast<int32_t>(tokenizer.spec.tokens.size());
  const int32_t tokens = std::min(vocabulary, all_tokens);
  StaticTable table =
      reduce_and_weigh(embed_each_token(teacher.graphs[0], tokenizer.spec, tokens, request.threads, reporter),
                       meaningful_tokens(tokenizer.spec, tokens), width, request.threads);
  table.values.resize(size_t{1} * all_tokens * width);

  modules = {.present = true, .is_static = true, .vector_modules = {{"Normalize", parts.files}}};
  parts.adapter.reset();
  // Unknown and special tokens have rows of zeros, which a normalized mean does not notice.
  return static_graph(parts, std::move(table), std::move(tokenizer), TokenMean::AllTokens, request, manifest,
                      reporter);
}

}  // namespace textlite::exporter
