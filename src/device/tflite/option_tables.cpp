#include "device/tflite/option_tables.h"

namespace textlite {
namespace {

constexpr OptionField kConvFields[] = {{&Options::padding},
                                       {&Options::stride_width},
                                       {&Options::stride_height},
                                       {&Options::activation},
                                       {&Options::dilation_width, 1},
                                       {&Options::dilation_height, 1},
                                       {&Options::quantized_bias_type}};
constexpr OptionField kDepthwiseFields[] = {{&Options::padding},           {&Options::stride_width},
                                            {&Options::stride_height},     {&Options::depth_multiplier},
                                            {&Options::activation},        {&Options::dilation_width, 1},
                                            {&Options::dilation_height, 1}};
constexpr OptionField kPoolFields[] = {{&Options::padding},       {&Options::stride_width},
                                       {&Options::stride_height}, {&Options::filter_width},
                                       {&Options::filter_height}, {&Options::activation}};
constexpr OptionField kFullyConnectedFields[] = {{&Options::activation},
                                                 {&Options::shuffled_weights},
                                                 {&Options::keep_dims},
                                                 {&Options::asymmetric_quantize_inputs},
                                                 {&Options::quantized_bias_type}};
constexpr OptionField kMatmulFields[] = {
    {&Options::transpose_left}, {&Options::transpose_right}, {&Options::asymmetric_quantize_inputs}};
constexpr OptionField kStridedSliceFields[] = {{&Options::begin_mask},       {&Options::end_mask},
                                               {&Options::ellipsis_mask},    {&Options::new_axis_mask},
                                               {&Options::shrink_axis_mask}, {&Options::end_is_offset}};
constexpr OptionField kAddFields[] = {{&Options::activation}, {&Options::power_of_two_scale, 1}};
constexpr OptionField kConcatenationFields[] = {{&Options::axis}, {&Options::activation}};
constexpr OptionField kGatherFields[] = {{&Options::axis}, {&Options::batch_dims}};
constexpr OptionField kPackFields[] = {{&Options::count}, {&Options::axis}};
constexpr OptionField kCumsumFields[] = {{&Options::exclusive}, {&Options::reverse}};
constexpr OptionField kActivationField[] = {{&Options::activation}};
constexpr OptionField kAlphaField[] = {{&Options::alpha}};
constexpr OptionField kApproximateField[] = {{&Options::approximate}};
constexpr OptionField kAxisField[] = {{&Options::axis}};
constexpr OptionField kBetaField[] = {{&Options::beta}};
constexpr OptionField kCountField[] = {{&Options::count}};
constexpr OptionField kDimensionsField[] = {{&Options::dimensions}};
constexpr OptionField kKeepDimsField[] = {{&Options::keep_dims}};
constexpr OptionField kOutputTypeField[] = {{&Options::output_type}};

struct KnownOptionsRow {
  OpCode code;
  OptionTable table;
};

constexpr KnownOptionsRow kKnownOptions[] = {
    {OpCode::Conv2d, {1, kConvFields}},
    {OpCode::DepthwiseConv2d, {2, kDepthwiseFields}},
    {OpCode::AveragePool2d, {5, kPoolFields}},
    {OpCode::MaxPool2d, {5, kPoolFields}},
    {OpCode::FullyConnected, {8, kFullyConnectedFields}},
    {OpCode::Softmax, {9, kBetaField}},
    {OpCode::Concatenation, {10, kConcatenationFields}},
    {OpCode::Add, {11, kAddFields}},
    {OpCode::L2Normalization, {12, kActivationField}},
    {OpCode::Reshape, {17, kDimensionsField}},
    {OpCode::Mul, {21, kActivationField}},
    {OpCode::Gather, {23, kGatherFields}},
    {OpCode::Mean, {27, kKeepDimsField}},
    {OpCode::Sum, {27, kKeepDimsField}},
    {OpCode::ReduceAll, {27, kKeepDimsField}},
    {OpCode::ReduceAny, {27, kKeepDimsField}},
    {OpCode::ReduceMax, {27, kKeepDimsField}},
    {OpCode::ReduceMin, {27, kKeepDimsField}},
    {OpCode::ReduceProd, {27, kKeepDimsField}},
    {OpCode::Sub, {28, kAddFields}},
    {OpCode::Div, {29, kActivationField}},
    {OpCode::Squeeze, {30, kDimensionsField}},
    {OpCode::StridedSlice, {32, kStridedSliceFields}},
    {OpCode::Split, {35, kCountField}},
    {OpCode::ArgMax, {40, kOutputTypeField}},
    {OpCode::Shape, {55, kOutputTypeField}},
    {OpCode::ArgMin, {57, kOutputTypeField}},
    {OpCode::Pack, {59, kPackFields}},
    {OpCode::OneHot, {61, kAxisField}},
    {OpCode::Unpack, {64, kPackFields}},
    {OpCode::LeakyRelu, {75, kAlphaField}},
    {OpCode::SplitV, {79, kCountField}},
    {OpCode::BatchMatmul, {101, kMatmulFields}},
    {OpCode::Cumsum, {102, kCumsumFields}},
    {OpCode::Gelu, {116, kApproximateField}},
};

struct ForeignLayoutRow {
  uint8_t tag;
  std::string_view layout;
};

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

}  // namespace

OptionTable option_table_of(OpCode code) {
  for (const KnownOptionsRow& row : kKnownOptions) {
    if (row.code == code) return row.table;
  }
  return {};
}

size_t element_size(FieldLayout layout) {
  if (layout == FieldLayout::Scalar8 || layout == FieldLayout::Vector8) return 8;
  return layout == FieldLayout::Scalar4 || layout == FieldLayout::Vector4 ? 4 : 1;
}

bool is_scalar(FieldLayout layout) {
  return layout == FieldLayout::Scalar1 || layout == FieldLayout::Scalar4 || layout == FieldLayout::Scalar8;
}

std::string_view foreign_layout(uint8_t tag, bool second_union) {
  using Rows = std::span<const ForeignLayoutRow>;
  for (const ForeignLayoutRow& row : second_union ? Rows(kSecondUnionLayouts) : Rows(kFirstUnionLayouts)) {
    if (row.tag == tag) return row.layout;
  }
  return {};
}

}  // namespace textlite
