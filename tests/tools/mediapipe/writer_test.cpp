#include <gmock/gmock.h>
#include <sys/mman.h>

#include <random>

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "device/tflite/reader.h"
#include "tools/mediapipe/metadata_writer.h"
#include "tools/mediapipe/task_metadata.h"
#include "tools/write/releases.h"
#include "tools/write/tflite_writer.h"

namespace textlite {
namespace {

using testing::ElementsAre;

/// y = x + c, in int64, with an unused int4 tensor in blocks and one packed file.
ModelFile small_model() {
  Graph graph;
  const TensorId x = graph.add({.name = "x", .type = DType::Int64, .shape = {2}, .signature = Shape{-1}});
  const TensorId c = graph.add(
      {.name = "c", .type = DType::Int64, .shape = {2}, .data = Bytes::own<int64_t>({-7, 1LL << 40})});
  const TensorId y = graph.add({.name = "y",
                                .type = DType::Int64,
                                .shape = {2},
                                .quantization = {.scales = {1}, .zero_points = {-3}}});
  const TensorId scales =
      graph.add({.type = DType::Float16, .shape = {1, 2}, .data = Bytes::own<uint16_t>({1, 2})});
  graph.add({.type = DType::Int4,
             .shape = {1, 4},
             .quantization = {.block_size = 2, .block_scales = scales},
             .data = Bytes::copy("ab")});
  graph.inputs = {x};
  graph.outputs = {y};
  graph.operators = {{.code = OpCode::Add, .inputs = {x, c}, .outputs = {y}}};
  return {.graphs = {graph}, .packed_files = {{"labels.txt", Bytes::copy("yes\nno\n")}}};
}

void expect_small_graph(const Graph& graph) {
  EXPECT_EQ(reinterpret_cast<uintptr_t>(graph.tensors[1].data.data()) % alignof(int64_t), 0);
  EXPECT_THAT(graph.tensors[1].data.as<int64_t>(), ElementsAre(-7, 1LL << 40));
  EXPECT_EQ(graph.tensors[0].signature, Shape{-1});
  EXPECT_EQ(graph.tensors[2].quantization.zero_point(), -3);
  EXPECT_EQ(graph.tensors[4].quantization, small_model().graphs[0].tensors[4].quantization);
}

Bytes shifted(std::string_view file, size_t shift) {
  return Bytes::copy(std::string(shift, '\0').append(file)).slice(shift, file.size());
}

TEST(Reader, TakesAFileAtAnyAddress) {
  const Bytes file = tflite_bytes(small_model());
  for (size_t shift = 0; shift < 9; ++shift) {
    const ModelFile model = read_tflite(shifted(file.text(), shift));
    expect_small_graph(model.graphs[0]);
    EXPECT_EQ(model.packed_files.at(0).bytes.text(), "yes\nno\n");
  }
}

TEST(Reader, CopiesNoConstantThatIsAligned) {
  const Bytes file = shifted(tflite_bytes(small_model()).text(), 4);
  const Bytes weights = read_tflite(file).graphs[0].tensors[4].data;
  EXPECT_TRUE(weights.data() > file.data() && weights.data() < file.data() + file.size());
}

TEST(Reader, GarbledBytesAreRefusedOrCanBeWrittenBack) {
  ModelFile model = small_model();
  model.graphs[0].operators.push_back(
      {.code = OpCode::Squeeze, .inputs = {2}, .options = {.dimensions = {0, 1}}});
  mediapipe::attach({.input = mediapipe::RegexInput{" ", {"vocab.txt", Bytes::copy("a 0")}},
                     .labels = {{.labels = {"yes", "no"}}},
                     .score_threshold = 0.5F},
                    model);
  const Bytes file = tflite_bytes(model);
  constexpr int kTrials = 1500;
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::string garbled(file.text());
    for (int change = 0; change <= trial % 4; ++change) {
      garbled[random() % garbled.size()] = static_cast<char>(random() % (trial % 3 == 0 ? 256 : 24));
    }
    try {
      const ModelFile read = read_tflite(Bytes::copy(garbled));
      if (const auto info = metadata::read(read)) mediapipe::metadata_json(*info, false);
      const Bytes written = tflite_bytes(read);
      ASSERT_NO_THROW(read_tflite(written)) << "trial " << trial;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, kTrials);
}

TEST(Writer, KnowsItsSize) { EXPECT_EQ(tflite_size(small_model()), tflite_bytes(small_model()).size()); }

TEST(Writer, PutsConstantsBehindTheTables) {
  std::string file;
  for (const Bytes& piece : lay_out_model(small_model(), ConstantPlacement::Behind).pieces)
    file += piece.text();
  const BareModel bare = read_tflite_without_zip(shifted(file, 4));
  EXPECT_TRUE(bare.has_buffers_behind);
  EXPECT_NE(find_entry(bare.model.metadata, "buffer_location"), nullptr);
  expect_small_graph(bare.model.graphs[0]);
}

TEST(Writer, SizesAModelPastTwoGibibytesWithoutReadingIt) {
  constexpr int32_t kElements = 1 << 29;
  constexpr size_t kBytes = kElements * sizeof(float);
  void* unreadable = mmap(nullptr, kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(unreadable, MAP_FAILED);
  ModelFile model = small_model();
  model.graphs[0].add(
      {.shape = {kElements}, .data = Bytes({static_cast<uint8_t*>(unreadable), kBytes}, nullptr)});
  model.packed_files.clear();
  EXPECT_EQ(tflite_size(model), lay_out_model(model, ConstantPlacement::Behind).size);
  EXPECT_NE(tflite_size(model), lay_out_model(model, ConstantPlacement::Inline).size);
  munmap(unreadable, kBytes);
}

TEST(Releases, EveryKnownOperatorHasOne) {
  for (int number = 0; number < 1000; ++number) {
    const auto code = static_cast<OpCode>(number);
    if (!is_known(code)) continue;
    EXPECT_TRUE(first_release(code, code == OpCode::BroadcastTo ? 2 : 1)) << name_of(code);
    EXPECT_FALSE(first_release(code, 99)) << name_of(code);
  }
  EXPECT_FALSE(first_release(OpCode::BroadcastTo, 1));
}

}  // namespace
}  // namespace textlite
