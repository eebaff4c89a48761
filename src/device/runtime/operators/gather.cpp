#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "device/base/error.h"
#include "device/graph/operands.h"
#include "device/graph/string_tensor.h"
#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/loops.h"
#include "device/runtime/operators/number_format.h"

namespace textlite::operators {
namespace {

void check_id(int64_t id, int64_t rows) {
  if (id < 0 || id >= rows) fail(ErrorCode::BadInput, "id {} is outside a table of {} rows", id, rows);
}

/// The ids as int32, each below `rows`. They may be in the frame's scratch memory.
std::span<const int32_t> checked_ids(Frame& frame, const TensorView& ids, int64_t rows) {
  const size_t count = ids.shape.count();
  if (ids.type == DType::Int32) {
    const std::span values(static_cast<const int32_t*>(ids.data), count);
    for (const int32_t id : values) check_id(id, rows);
    return values;
  }
  auto* const narrow = frame.scratch<int32_t>(count);
  Loops(count).for_each_run(kChunk, [&](const Offsets& at, int64_t length) {
    int64_t buffer[kChunk];
    const int64_t* wide = NumberFormat(ids.type).load(ids.data, at[0], length, buffer);
    for (int64_t index = 0; index < length; ++index) {
      check_id(wide[index], rows);
      narrow[at[0] + index] = static_cast<int32_t>(wide[index]);
    }
  });
  return {narrow, count};
}

void copy_rows(std::byte* out, const std::byte* table, std::span<const int32_t> ids, int64_t row_bytes) {
  const auto copy = [=](auto bytes) {
    std::byte* next = out;
    for (const int32_t id : ids) {
      std::memcpy(next, table + id * int64_t{bytes}, bytes);
      next += bytes;
    }
  };
  if (row_bytes <= 8 && std::has_single_bit(static_cast<uint64_t>(row_bytes)))
    return with_element_size(row_bytes, copy);
  copy(row_bytes);
}

/// The size of what one id picks: the part of `table` from `first_axis` on.
int64_t row_bytes_of(const TensorView& table, int first_axis) {
  const int64_t bits = table.shape.count(first_axis, table.shape.rank()) * bits_of(table.type);
  if (bits % 8 != 0) fail(ErrorCode::Unsupported, "the rows of an int4 table must have an even length");
  return bits / 8;
}

void require_gatherable(const Tensor& table, const Tensor& ids, const Tensor& out) {
  require_type(ids, {DType::Int32, DType::Int64, DType::Int16});
  require_same_type(table, out);
  if (bits_of(table.type) == 0) refuse_type(table);
}

/// The table is [batches, slabs, rows, row] and the ids are [batches, picks]: every slab gives its batch's
/// picks.
void run_gather(Frame& frame, const TensorView& table, const TensorView& listed) {
  const auto [axis, batch_dims] = resolve_gather_axes(table.shape, listed.shape, frame.node().options);
  const int64_t rows = table.shape[axis];
  const std::span<const int32_t> ids = checked_ids(frame, listed, rows);
  if (frame.output_shape(0).count() == 0) return;

  const int64_t batches = table.shape.count(0, batch_dims);
  const int64_t slabs = table.shape.count(batch_dims, axis);
  const int64_t picks = std::ssize(ids) / batches;
  const int64_t row_bytes = row_bytes_of(table, axis + 1);
  void* const out = frame.output_data(0);
  const auto gather_slabs = [&](const Offsets& at, int64_t count) {
    for (int64_t slab = at[0]; slab < at[0] + count; ++slab) {
      copy_rows(bytes_at(out, slab * picks * row_bytes), bytes_at(table.data, slab * rows * row_bytes),
                ids.subspan(slab / slabs * picks, picks), row_bytes);
    }
  };
  Loops(batches * slabs).for_each_run(frame.threads(), kMaxElements, gather_slabs, picks * row_bytes);
}

void gather_strings(Frame& frame) {
  if (frame.input(0).shape.rank() != 1) fail(ErrorCode::Unsupported, "a table of strings must have rank 1");
  const StringTensor table(frame.input(0));
  const IndexList ids(frame.input(1), "the tensor of ids");
  const std::span picked(frame.scratch<std::string_view>(ids.size()), ids.size());
  for (int64_t index = 0; index < ids.size(); ++index) {
    check_id(ids[index], static_cast<int64_t>(table.size()));
    std::construct_at(&picked[index], table[ids[index]]);
  }
  frame.resize_output(0, Shape(frame.output_shape(0)), string_tensor_bytes(picked));
  write_string_tensor(picked, frame.output_data(0));
}

/// The rows of `table` that the coordinates along the last axis of `ids` name, in the frame's scratch memory.
std::span<const int32_t> rows_at(Frame& frame, const TensorView& ids, const Shape& table) {
  const IndexList coordinates(ids, "the tensor of ids");
  const int depth = ids.shape[-1];
  const std::span rows(frame.scratch<int32_t>(coordinates.size() / depth), coordinates.size() / depth);
  for (int64_t pick = 0; pick < std::ssize(rows); ++pick) {
    int64_t row = 0;
    for (int axis = 0; axis < depth; ++axis) {
      const int64_t id = coordinates[pick * depth + axis];
      check_id(id, table[axis]);
      row = row * table[axis] + id;
    }
    rows[pick] = static_cast<int32_t>(row);
  }
  return rows;
}

void run_gather_nd(Frame& frame) {
  const TensorView& table = frame.input(0);
  const std::span<const int32_t> rows = rows_at(frame, frame.input(1), table.shape);
  if (frame.output_shape(0).count() == 0) return;
  copy_rows(frame.out<std::byte>(), frame.in<std::byte>(0), rows,
            row_bytes_of(table, frame.input(1).shape[-1]));
}

template <typename T>
void run_scatter_nd(Frame& frame) {
  const Shape& shape = frame.output_shape(0);
  const std::span<const int32_t> rows = rows_at(frame, frame.input(0), shape);
  if (shape.count() == 0) return;
  const int64_t width = shape.count(frame.input(0).shape[-1], shape.rank());
  const T* update = frame.in<T>(1);
  T* const sums = frame.out<T>();
  std::fill_n(sums, shape.count(), T{});
  for (const int32_t row : rows) {
    for (int64_t column = 0; column < width; ++column) sums[row * width + column] += *update++;
  }
}

}  // namespace

Kernel make_gather(const Graph& graph, const Operator& op) {
  const Tensor& table = input_of(graph, op, 0);
  if (table.type == DType::String) {
    require_same_type(table, output_of(graph, op));
    return gather_strings;
  }
  require_gatherable(table, input_of(graph, op, 1), output_of(graph, op));
  return [](Frame& frame) { run_gather(frame, frame.input(0), frame.input(1)); };
}

Kernel make_gather_nd(const Graph& graph, const Operator& op) {
  require_type(input_of(graph, op, 1), {DType::Int32, DType::Int64});
  require_gatherable(input_of(graph, op, 0), input_of(graph, op, 1), output_of(graph, op));
  return run_gather_nd;
}

Kernel make_scatter_nd(const Graph& graph, const Operator& op) {
  const Tensor& updates = input_of(graph, op, 1);
  require_type(input_of(graph, op, 0), {DType::Int32});
  require_type(updates, {DType::Float32, DType::Int32});
  require_same_type(updates, output_of(graph, op));
  // Unsigned, so that sums wrap.
  return updates.type == DType::Float32 ? run_scatter_nd<float> : run_scatter_nd<uint32_t>;
}

Kernel make_embedding_lookup(const Graph& graph, const Operator& op) {
  const Tensor& ids = input_of(graph, op, 0);
  const Tensor& table = input_of(graph, op, 1);
  const Tensor& out = output_of(graph, op);
  require_type(ids, {DType::Int32, DType::Int64});
  if (out.type != DType::Float32 || table.type == DType::Float32) {
    require_gatherable(table, ids, out);
    return [](Frame& frame) { run_gather(frame, frame.input(1), frame.input(0)); };
  }
  std::optional<ScaleTable> scales;
  if (table.type != DType::Float16) scales.emplace(graph, table);
  // Old converters wrote signed weights into uint8 tensors.
  const DType type =
      table.type == DType::UInt8 && table.quantization.zero_point() == 0 ? DType::Int8 : table.type;
  return [type, scales = std::move(scales)](Frame& frame) {
    const TensorView& rows = frame.input(1);
    const int64_t width = rows.shape.count(1, rows.shape.rank());
    auto* reals = frame.out<float>();
    for (const int32_t id : checked_ids(frame, frame.input(0), rows.shape[0])) {
      scales ? scales->dequantize(rows, type, id * width, width, reals)
             : NumberFormat(type).load_into(rows.data, id * width, width, reals);
      reals += width;
    }
  };
}

}  // namespace textlite::operators
