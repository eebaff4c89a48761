// The kernel for what fusion/hashed_embeddings.cpp finds.

#include <algorithm>
#include <cmath>

#include "device/base/error.h"
#include "device/ngrams/codebook.h"
#include "device/ngrams/window_hash.h"
#include "device/runtime/operators/factory.h"

namespace textlite::operators {
namespace {

void require_hashed_operands(bool fit) {
  if (!fit) fail(ErrorCode::Damaged, "its tables do not fit together; train or download the model again");
}

class HashedEmbedding {
 public:
  HashedEmbedding(const Graph& graph, const Operator& op)
      : constants_(constants_of(graph, op)),
        table_(data(HashedOperand::Table).view(), width_of(graph, op, HashedOperand::Table),
               data(HashedOperand::Codebook).as<float>(), width_of(graph, op, HashedOperand::Codebook)) {
    int64_t highest_sum = 0;
    for (const int32_t factor : list(HashedOperand::Factors)) {
      require_hashed_operands(factor >= 0 && factor <= UINT16_MAX);
      factors_.push_back(static_cast<uint16_t>(factor));
      highest_sum += int64_t{factor} * UINT16_MAX;
    }
    for (const int32_t code : list(HashedOperand::Codes))
      require_hashed_operands(code >= 0 && code <= UINT16_MAX);
    const size_t groups = list(HashedOperand::Lasts).size();
    require_hashed_operands(factors_.size() <= ngrams::kLongestWindow && highest_sum <= INT32_MAX &&
                            list(HashedOperand::Sizes).size() == groups &&
                            list(HashedOperand::Offsets).size() == groups &&
                            list(HashedOperand::RowOffsets).size() == (index().empty() ? 0 : groups));
    for (size_t group = 0; group < groups; ++group) check_group(group);
    shape_.push_back(static_cast<int64_t>(groups) * table_.columns());
  }

  void operator()(Frame& frame) const {
    const std::span ids = frame.input(0).as<int32_t>();
    auto* const rows = frame.scratch<int32_t>(2 * uint64_t{ids.size()} + ngrams::kCodePadding);
    auto* const codes = reinterpret_cast<uint16_t*>(rows + ids.size());
    const std::span known_codes = list(HashedOperand::Codes);
    size_t present = 0;
    for (size_t i = 0; i < ids.size(); ++i) {
      if (static_cast<uint32_t>(ids[i]) >= known_codes.size())
        fail(ErrorCode::BadInput, "id {} is outside a table of {} rows", ids[i], known_codes.size());
      codes[i] = static_cast<uint16_t>(known_codes[ids[i]]);
      present += codes[i] != 0 ? 1 : 0;
    }
    std::fill_n(codes + ids.size(), ngrams::kCodePadding, uint16_t{0});

    frame.resize_output(0, shape_);
    auto* const sums = frame.out<float>();
    for (size_t group = 0; group < list(HashedOperand::Lasts).size(); ++group) {
      const auto of_group = [&](HashedOperand operand) { return list(operand)[group]; };
      const std::span own(rows, ids.size());
      ngrams::hash_windows(codes, ids.size(), std::span(factors_).first(of_group(HashedOperand::Lasts) + 1),
                           of_group(HashedOperand::Sizes), rows);
      for (size_t i = 0; present < ids.size() && i < ids.size(); ++i) rows[i] = codes[i] != 0 ? rows[i] : 0;
      int32_t first_row = of_group(HashedOperand::Offsets);
      if (!index().empty()) {
        for (const int16_t* places = &index()[first_row]; int32_t & row : own) row = places[row];
        first_row = of_group(HashedOperand::RowOffsets);
      }
      table_.from_row(first_row).sum_of_rows(own, sums + group * table_.columns());
    }
    const float scale = 1 / std::sqrt(static_cast<float>(std::max<size_t>(present, 1)));
    for (float& sum : std::span(sums, shape_[1])) sum *= scale;
  }

 private:
  static std::vector<Bytes> constants_of(const Graph& graph, const Operator& op) {
    std::vector<Bytes> constants(op.inputs.size());
    require_type(input_of(graph, op, 0), {DType::Int32});
    require_type(only_output_of(graph, op), {DType::Float32});
    for (size_t input = 1; input < op.inputs.size(); ++input) {
      if (op.inputs[input] == kNoTensor) continue;
      const Tensor& tensor = graph.tensors[op.inputs[input]];
      const auto operand = static_cast<HashedOperand>(input);
      const DType type = operand == HashedOperand::Index      ? DType::Int16
                         : operand == HashedOperand::Table    ? DType::UInt8
                         : operand == HashedOperand::Codebook ? DType::Float32
                                                              : DType::Int32;
      require_hashed_operands(tensor.is_constant() && tensor.type == type &&
                              tensor.shape.rank() == (operand >= HashedOperand::Table ? 2 : 1));
      constants[input] = tensor.data;
    }
    return constants;
  }

  static int32_t width_of(const Graph& graph, const Operator& op, HashedOperand matrix) {
    return input_of(graph, op, static_cast<size_t>(matrix)).shape[1];
  }

  /// Whatever the text, every row that the group picks is in the table.
  void check_group(size_t group) const {
    const int64_t last = list(HashedOperand::Lasts)[group];
    const int64_t size = list(HashedOperand::Sizes)[group];
    const int64_t offset = list(HashedOperand::Offsets)[group];
    require_hashed_operands(last >= 0 && last < std::ssize(factors_) && size > 0 && offset >= 0 &&
                            offset + size <= (index().empty() ? table_.rows() : std::ssize(index())));
    if (index().empty()) return;
    // Groups that overlapped could have a large index read over and over.
    require_hashed_operands(group == 0 || offset >= int64_t{list(HashedOperand::Offsets)[group - 1]} +
                                                        list(HashedOperand::Sizes)[group - 1]);
    const int64_t first_row = list(HashedOperand::RowOffsets)[group];
    const auto [lowest, highest] = std::ranges::minmax(index().subspan(offset, size));
    require_hashed_operands(first_row >= 0 && lowest >= 0 && first_row + highest < table_.rows());
  }

  const Bytes& data(HashedOperand operand) const { return constants_[static_cast<size_t>(operand)]; }
  std::span<const int32_t> list(HashedOperand operand) const { return data(operand).as<int32_t>(); }
  std::span<const int16_t> index() const { return data(HashedOperand::Index).as<int16_t>(); }

  /// By HashedOperand.
  std::vector<Bytes> constants_;
  ngrams::CodebookTable table_;
  std::vector<uint16_t> factors_;
  Shape shape_{1};
};

}  // namespace

Kernel make_hashed_embedding(const Graph& graph, const Operator& op) { return HashedEmbedding(graph, op); }

}  // namespace textlite::operators
