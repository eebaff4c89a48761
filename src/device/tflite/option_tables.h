#pragma once

#include <initializer_list>
#include <variant>
#include <vector>

#include "device/graph/graph.h"

/// How operators' options are laid out in a file. The reader and the writer both follow these tables.
namespace textlite {

using OptionMember =
    std::variant<int32_t Options::*, float Options::*, bool Options::*, Activation Options::*,
                 Padding Options::*, DType Options::*, std::vector<int32_t> Options::*>;

struct OptionField {
  OptionMember member;
  /// What a table that leaves the field out means.
  int32_t default_value = 0;
};

/// The options of a known operator: their tag in the file's union, and their fields in order of id.
struct OptionTable {
  OpCode code;
  uint8_t tag = 0;
  std::initializer_list<OptionField> fields;
};

/// The tag is 0 for an operator that needs no options.
OptionTable option_table_of(OpCode code);

/// Enough about a field of an unknown operator's options to copy it.
enum class FieldLayout : char {
  Scalar1 = '1',
  Scalar4 = '4',
  Scalar8 = '8',
  Vector1 = 'b',
  Vector4 = 'i',
  Vector8 = 'l',
  String = 's',
};

/// The size of a scalar, or of one element.
size_t element_size(FieldLayout layout);
bool is_scalar(FieldLayout layout);

struct ForeignOptions {
  struct Field {
    int id = 0;
    FieldLayout layout = FieldLayout::Scalar1;
    Bytes value;
  };
  uint8_t tag = 0;
  bool second_union = false;
  std::vector<Field> fields;
  /// False if the file has a field whose layout is unknown, so that the options cannot be written back.
  bool complete = true;
};

class WireSource;
namespace wire {
struct Operator;
}

/// Sets `op.options` for a known operator and `op.foreign_options` for any other. `op.code` is set already.
void read_options(const wire::Operator& stored, WireSource& source, Operator& op);

}  // namespace textlite
