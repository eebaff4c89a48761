// Stands before RE2's own header in WebAssembly. textlite turns RE2's log off anyway, and its streams would
// bring in all of the C++ library's locales.
#pragma once

#include <cassert>
#include <cstdio>
#include <cstdlib>

#include "util/util.h"

struct DiscardedLog {
  template <typename T>
  const DiscardedLog& operator<<(const T& /*part*/) const {
    return *this;
  }
};

#define LOG(severity) DiscardedLog()
#define DCHECK(condition) assert(condition)
#define DCHECK_EQ(left, right) assert((left) == (right))
#define CHECK_EQ DCHECK_EQ
#define DCHECK_NE(left, right) assert((left) != (right))
#define DCHECK_LE(left, right) assert((left) <= (right))
#define DCHECK_LT(left, right) assert((left) < (right))
#define DCHECK_GE(left, right) assert((left) >= (right))
#define DCHECK_GT(left, right) assert((left) > (right))
