#include "device/tflite/option_tables.h"

#include <tflite_model_generated.h>

#include <algorithm>
#include <span>

#include "device/graph/op_table.h"
#include "device/tflite/flat_table.h"
#include "device/tflite/wire_source.h"

namespace textlite {
namespace {

using OptionFields = std::initializer_list<OptionField>;

constexpr OptionFields kConvFields = {{&Options::padding},
                                      {&Options::stride_width},
                                      {&Options::stride_height},
                                      {&Options::activation},
                                      {&Options::dilation_width, 1},
                                      {&Options::dilation_height, 1},
                                      {&Options::quantized_bias_type}};
constexpr OptionFields kDepthwiseFields = {{&Options::padding},           {&Options::stride_width},
                                           {&Options::stride_height},     {&Options::depth_multiplier},
                                           {&Options::activation},        {&Options::dilation_width, 1},
                                           {&Options::dilation_height, 1}};
constexpr OptionFields kPoolFields = {{&Options::padding},       {&Options::stride_width},
                                      {&Options::stride_height}, {&Options::filter_width},
                                      {&Options::filter_height}, {&Options::activation}};
constexpr OptionFields kFullyConnectedFields = {{&Options::activation},
                                                {&Options::shuffled_weights},
                                                {&Options::keep_dims},
                                                {&Options::asymmetric_quantize_inputs},
                                                {&Options::quantized_bias_type}};
constexpr OptionFields kMatmulFields = {
    {&Options::transpose_left}, {&Options::transpose_right}, {&Options::asymmetric_quantize_inputs}};
constexpr OptionFields kStridedSliceFields = {{&Options::begin_mask},       {&Options::end_mask},
                                              {&Options::ellipsis_mask},    {&Options::new_axis_mask},
                                              {&Options::shrink_axis_mask}, {&Options::end_is_offset}};

constexpr OptionTable kKnownOptions[] = {
    {OpCode::Conv2d, 1, kConvFields},
    {OpCode::DepthwiseConv2d, 2, kDepthwiseFields},
    {OpCode::AveragePool2d, 5, kPoolFields},
    {OpCode::MaxPool2d, 5, kPoolFields},
    {OpCode::FullyConnected, 8, kFullyConnectedFields},
    {OpCode::Softmax, 9, {{&Options::beta}}},
    {OpCode::Concatenation, 10, {{&Options::axis}, {&Options::activation}}},
    {OpCode::Add, 11, {{&Options::activation}, {&Options::power_of_two_scale, 1}}},
    {OpCode::L2Normalization, 12, {{&Options::activation}}},
    {OpCode::Reshape, 17, {{&Options::dimensions}}},
    {OpCode::Mul, 21, {{&Options::activation}}},
    {OpCode::Gather, 23, {{&Options::axis}, {&Options::batch_dims}}},
    {OpCode::Mean, 27, {{&Options::keep_dims}}},
    {OpCode::Sum, 27, {{&Options::keep_dims}}},
    {OpCode::ReduceAll, 27, {{&Options::keep_dims}}},
    {OpCode::ReduceAny, 27, {{&Options::keep_dims}}},
    {OpCode::ReduceMax, 27, {{&Options::keep_dims}}},
    {OpCode::ReduceMin, 27, {{&Options::keep_dims}}},
    {OpCode::ReduceProd, 27, {{&Options::keep_dims}}},
    {OpCode::Sub, 28, {{&Options::activation}, {&Options::power_of_two_scale, 1}}},
    {OpCode::Div, 29, {{&Options::activation}}},
    {OpCode::Squeeze, 30, {{&Options::dimensions}}},
    {OpCode::StridedSlice, 32, kStridedSliceFields},
    {OpCode::Split, 35, {{&Options::count}}},
    {OpCode::ArgMax, 40, {{&Options::output_type}}},
    {OpCode::Shape, 55, {{&Options::output_type}}},
    {OpCode::ArgMin, 57, {{&Options::output_type}}},
    {OpCode::Pack, 59, {{&Options::count}, {&Options::axis}}},
    {OpCode::OneHot, 61, {{&Options::axis}}},
    {OpCode::Unpack, 64, {{&Options::count}, {&Options::axis}}},
    {OpCode::LeakyRelu, 75, {{&Options::alpha}}},
    {OpCode::SplitV, 79, {{&Options::count}}},
    {OpCode::BatchMatmul, 101, kMatmulFields},
    {OpCode::Cumsum, 102, {{&Options::exclusive}, {&Options::reverse}}},
    {OpCode::Gelu, 116, {{&Options::approximate}}},
};

/// A tag, and a FieldLayout for each field of its table.
using ForeignLayoutRow = std::pair<uint8_t, std::string_view>;

constexpr ForeignLayoutRow kFirstUnionLayouts[] = {
    {3, "4ii"},         // CONCAT_EMBEDDINGS
    {4, "1"},           // LSH_PROJECTION
    {5, "144441"},      // L2_POOL_2D
    {6, "411"},         // SVDF
    {7, "11"},          // RNN
    {13, "4444"},       // LOCAL_RESPONSE_NORMALIZATION
    {14, "14411"},      // LSTM
    {15, "4411"},       // RESIZE_BILINEAR
    {16, "4"},          // CALL
    {18, "441"},        // SKIP_GRAM
    {19, "4"},          // SPACE_TO_DEPTH
    {20, "1"},          // EMBEDDING_LOOKUP_SPARSE
    {31, "111"},        // UNIDIRECTIONAL_SEQUENCE_RNN
    {49, "14411"},      // TRANSPOSE_CONV
    {50, "1"},          // SPARSE_TO_DENSE
    {58, "4441"},       // FAKE_QUANT
    {69, "144111"},     // BIDIRECTIONAL_SEQUENCE_LSTM
    {70, "1111"},       // BIDIRECTIONAL_SEQUENCE_RNN
    {71, "144111"},     // UNIDIRECTIONAL_SEQUENCE_LSTM
    {74, "11"},         // RESIZE_NEAREST_NEIGHBOR
    {77, "1"},          // MIRROR_PAD
    {80, "1"},          // UNIQUE
    {87, "44"},         // REVERSE_SEQUENCE
    {92, "44"},         // IF
    {93, "44"},         // WHILE
    {94, "4"},          // DEPTH_TO_SPACE
    {103, "4"},         // CALL_ONCE
    {106, "14441444"},  // CONV_3D and CONV_3D_TRANSPOSE
    {107, "411"},       // HASHTABLE
    {111, "ss"},        // VAR_HANDLE
    {114, "88"},        // MULTINOMIAL and the RANDOM operators
    {115, "i"},         // BUCKETIZE
};

constexpr ForeignLayoutRow kSecondUnionLayouts[] = {
    {1, "8"},                  // STABLEHLO_CONCATENATE
    {2, "l"},                  // STABLEHLO_BROADCAST_IN_DIM
    {3, "lll"},                // STABLEHLO_SLICE
    {4, "llllb88l88l88l88i"},  // STABLEHLO_CONVOLUTION
    {5, "s1s4ib"},             // STABLEHLO_CUSTOM_CALL
    {6, "l4"},                 // STABLEHLO_REDUCE
    {7, "1lll814"},            // STABLEHLO_SCATTER
    {8, "44"},                 // STABLEHLO_COMPARE
    {9, "l"},                  // STABLEHLO_DYNAMIC_SLICE
    {10, "lll"},               // STABLEHLO_PAD
    {11, "8"},                 // STABLEHLO_IOTA
    {12, "lllli"},             // STABLEHLO_DOT_GENERAL
    {13, "lllll4"},            // STABLEHLO_REDUCE_WINDOW
    {14, "814"},               // STABLEHLO_SORT
    {15, "44"},                // STABLEHLO_WHILE
    {16, "lll8l1"},            // STABLEHLO_GATHER
    {17, "l"},                 // STABLEHLO_TRANSPOSE
    {19, "1"},                 // STABLEHLO_RNG_BIT_GENERATOR
    {20, "4"},                 // REDUCE_WINDOW
    {21, "s4b14"},             // STABLEHLO_COMPOSITE
    {23, "i"},                 // STABLEHLO_CASE
};

/// A FieldLayout for each field, in order of id. Empty for a table with no fields, or an unknown one.
std::string_view foreign_layout(uint8_t tag, bool second_union) {
  using Rows = std::span<const ForeignLayoutRow>;
  for (const auto& [listed, layout] : second_union ? Rows(kSecondUnionLayouts) : Rows(kFirstUnionLayouts)) {
    if (listed == tag) return layout;
  }
  return {};
}

/// The schema leaves an options table's fields undeclared, so they are read by number.
FlatTable fields_of(const wire::Opaque* table, const WireSource& source) {
  if (table == nullptr) return {};
  return FlatTable(source.bytes().view(), reinterpret_cast<const uint8_t*>(table) - source.bytes().data());
}

bool has_field_from(const FlatTable& table, size_t first_id, WireSource& source) {
  source.charge(table.field_count() / 4);
  for (auto id = static_cast<int>(first_id); id < table.field_count(); ++id) {
    if (table.has(id)) return true;
  }
  return false;
}

void read_known_options(const wire::Operator& stored, WireSource& source, Operator& op) {
  const OptionTable layout = option_table_of(op.code);
  if (layout.tag == 0) return;
  const wire::Opaque* options = stored.options_tag() == layout.tag ? stored.options() : nullptr;
  const FlatTable table = fields_of(options, source);
  if (has_field_from(table, layout.fields.size(), source)) {
    fail(ErrorCode::Unsupported, "it has an option that is newer than this version of textlite");
  }
  for (int id = 0; const OptionField& field : layout.fields) {
    // As in LiteRT, a missing table means zeros, whatever its fields' defaults are.
    const int32_t fallback = options != nullptr ? field.default_value : 0;
    const auto read = [&]<typename T>(T Options::*member) {
      if constexpr (std::is_same_v<T, std::vector<int32_t>>) {
        op.options.*member = table.numbers<int32_t>(id);
        source.charge((op.options.*member).size() * sizeof(int32_t));
      } else if constexpr (std::is_same_v<T, bool>) {
        op.options.*member = table.flag(id, fallback != 0);
      } else {
        op.options.*member = table.number(id, static_cast<T>(fallback));
      }
    };
    std::visit(read, field.member);
    ++id;
  }
  if (op.options.activation > Activation::SignBit || op.options.padding > Padding::Valid) {
    fail(ErrorCode::Damaged, "its fused activation or its padding is of no known kind");
  }
}

std::shared_ptr<const ForeignOptions> read_foreign_options(const wire::Operator& stored, WireSource& source) {
  ForeignOptions options;
  options.second_union = stored.second_options_tag() != 0;
  options.tag = options.second_union ? stored.second_options_tag() : stored.options_tag();
  const wire::Opaque* fields = options.second_union ? stored.second_options() : stored.options();
  if (options.tag == 0 || fields == nullptr) return nullptr;

  const FlatTable table = fields_of(fields, source);
  const std::string_view layouts = foreign_layout(options.tag, options.second_union);
  for (int id = 0; id < layouts.size(); ++id) {
    if (!table.has(id)) continue;
    const auto layout = static_cast<FieldLayout>(layouts[id]);
    const size_t width = element_size(layout);
    const auto bytes = is_scalar(layout) ? table.number_bytes(id, width) : table.vector_bytes(id, width);
    source.charge(bytes.size());
    options.fields.push_back({id, layout, source.bytes().slice(bytes.data(), bytes.size())});
  }
  options.complete = !has_field_from(table, layouts.size(), source);
  return std::make_shared<const ForeignOptions>(std::move(options));
}

}  // namespace

OptionTable option_table_of(OpCode code) {
  const auto* row = std::ranges::find(kKnownOptions, code, &OptionTable::code);
  return row == std::end(kKnownOptions) ? OptionTable{code} : *row;
}

size_t element_size(FieldLayout layout) {
  if (layout == FieldLayout::Scalar8 || layout == FieldLayout::Vector8) return 8;
  return layout == FieldLayout::Scalar4 || layout == FieldLayout::Vector4 ? 4 : 1;
}

bool is_scalar(FieldLayout layout) {
  return layout == FieldLayout::Scalar1 || layout == FieldLayout::Scalar4 || layout == FieldLayout::Scalar8;
}

void read_options(const wire::Operator& stored, WireSource& source, Operator& op) {
  if (is_known(op.code)) return read_known_options(stored, source, op);
  op.foreign_options = read_foreign_options(stored, source);
}

}  // namespace textlite
