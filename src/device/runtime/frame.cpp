#include "device/runtime/frame.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "device/base/error.h"
#include "device/graph/shape_rules.h"

namespace textlite {
namespace {

constexpr std::align_val_t kBufferAlignment{64};

}  // namespace

void Buffer::Free::operator()(uint8_t* memory) const { ::operator delete(memory, kBufferAlignment); }

void Buffer::grow(uint64_t bytes, uint64_t& total, size_t kept) {
  // Appending doubles, so that it costs linear time.
  const uint64_t capacity = std::max<uint64_t>({bytes, uint64_t{2} * kept, 1});
  if (capacity > kMaxWorkingBytes || total - capacity_ + capacity > kMaxWorkingBytes) {
    fail(ErrorCode::TooLarge, "this run needs more than the limit of {} GiB of memory; use a smaller input",
         kMaxWorkingBytes >> 30);
  }
  std::unique_ptr<uint8_t, Free> larger(static_cast<uint8_t*>(::operator new(capacity, kBufferAlignment)));
  if (kept > 0) std::memcpy(larger.get(), data(), kept);
  data_ = std::move(larger);
  total += capacity - capacity_;
  capacity_ = capacity;
}

Frame::Frame(const Graph& graph, std::span<const int32_t> slots, int32_t slot_count, ThreadPool& threads)
    : slots_(slots), threads_(threads), buffers_(slot_count) {
  values_.reserve(graph.tensors.size());
  for (const Tensor& tensor : graph.tensors) values_.push_back(view_of(tensor));
}

void Frame::set_sequences(std::span<const PackedSequence> sequences, InputOf input_of) {
  sequences_ = sequences;
  input_of_ = input_of;
}

void Frame::run(const Node& node, const Kernel& kernel) {
  node_ = &node;
  bool sized = false;
  if (node.kind == NodeKind::Plain) {
    inputs_.clear();
    for (const TensorId id : node.inputs) inputs_.push_back(id == kNoTensor ? nullptr : &values_[id]);
    shapes_.resize(node.outputs.size());
    sized = infer_shapes(node, inputs_, shapes_);
  }
  if (node.is_alias()) {
    if (!sized) fail(ErrorCode::Damaged, "the new shape has no value");
    TensorView& output = values_[node.outputs[0]];
    output = values_[node.inputs[0]];
    output.shape = shapes_[0];
    return;
  }
  for (int index = 0; sized && index < std::ssize(shapes_); ++index) resize_output(index, shapes_[index]);
  kernel(*this);
}

void Frame::resize_output(int index, const Shape& shape, size_t bytes) {
  const TensorId id = node_->outputs[index];
  TensorView& output = values_[id];
  const int64_t count = shape.count();
  if (output.type != DType::String) bytes = byte_size(output.type, count);
  output.data = buffers_[slots_[id]].reserve(bytes, working_bytes_);
  output.shape = shape;
  output.bytes = bytes;
}

}  // namespace textlite
