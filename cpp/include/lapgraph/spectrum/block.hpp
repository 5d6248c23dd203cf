// Several vectors side by side, and walking over them a few columns at a time.
#pragma once

#include <algorithm>
#include <type_traits>

#include "lapgraph/core/buffer.hpp"
#include "lapgraph/core/cpu.hpp"

namespace lapgraph {

/// The number of columns in a block is a multiple of this, so that no loop needs a remainder.
inline constexpr int block_step = 8;

/// A view of vectors in node order. The entries of one node are contiguous.
template <class Real>
struct Block {
  Real* data;
  Offset stride;  ///< From one node's entries to the next's.
  Offset columns;

  Real* operator[](Offset node) const { return data + node * stride; }
  Block from(Offset column) const { return {data + column, stride, columns - column}; }
};

/// The stride of a panel that is stored on its own.
template <int Width>
inline constexpr std::integral_constant<Offset, Width> packed{};

/// The most bytes that one node has in a panel: two cache lines.
inline constexpr int panel_bytes = 128;

/// How far ahead a pass over the nodes prefetches: past most neighbours of the node at hand.
inline constexpr Offset rows_ahead = 256;

/// Scratch space for one panel. It starts on a cache line, as rows that straddle lines are slow,
/// and has `rows_ahead` rows to spare.
template <class Real>
class Panel {
 public:
  Panel(Offset nodes, Offset columns)
      : storage_((nodes + rows_ahead + 2) * std::min<Offset>(columns, panel_bytes / sizeof(Real))) {
  }

  Real* data() {
    const auto address = reinterpret_cast<std::uintptr_t>(storage_.data());
    return storage_.data() + (0 - address) % 64 / sizeof(Real);
  }

 private:
  Buffer<Real> storage_;
};

template <int Width, class Real>
LAPGRAPH_INLINE inline void prefetch_row(const Real* row) {
  for (int k = 0; k < Width; k += 64 / sizeof(Real)) prefetch(row + k);
}

/// The shortest range of whole steps that holds every column with a positive degree.
inline std::pair<Offset, Offset> columns_to_filter(const int* degrees, Offset columns) {
  Offset begin = 0, end = columns;
  while (end > 0 && degrees[end - 1] < 1) --end;
  while (begin < end && degrees[begin] < 1) ++begin;
  return {begin - begin % block_step, round_up(end, block_step)};
}

/// Cuts the columns into panels of at most `Bytes` a node, and calls body(first, width) for each.
/// The width is a compile-time constant, so that a panel's row can live in vector registers.
/// Narrow panels are slower, and come first, where the columns need least work.
template <class Real, int Bytes = panel_bytes, class Body>
void for_each_panel(Offset columns, Body&& body, Offset first = 0) {
  constexpr int width = Bytes / sizeof(Real);
  const Offset whole = first + (columns - first) % width;
  if constexpr (width > block_step) for_each_panel<Real, Bytes / 2>(whole, body, first);
  for (first = whole; first < columns; first += width) {
    body(first, std::integral_constant<int, width>{});
  }
}

}  // namespace lapgraph
