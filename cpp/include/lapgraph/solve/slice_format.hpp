// A compact form of a graph, for the many Laplacian products of a solve.
//
// Eight consecutive nodes share most of their neighbours. A slice lists the union of those once,
// each with its weights to all eight nodes. A product then needs one broadcast and two vector
// operations for each listed neighbour: no gather, an eighth of the loop exits to mispredict, and
// less than half the bytes of sparse rows.
#pragma once

#include <cstring>

#include "lapgraph/core/rows.hpp"

namespace lapgraph::detail {

inline constexpr Offset slice_height = 8;

/// Unit weights: bit r is set if node r of the slice has this neighbour.
using Mask = std::uint8_t;

/// Other weights: the top 16 bits of each double. That keeps the whole range, and a precision of
/// 3%, which is plenty for a preconditioner.
struct Tile {
  std::uint16_t weights[slice_height];
};

inline std::uint16_t shorten(double weight) {
  std::uint64_t bits;
  std::memcpy(&bits, &weight, sizeof bits);
  // Not quite a half: round numbers, summed in two orders, must not fall on both sides of it.
  return static_cast<std::uint16_t>((bits + 0x7F5A'C3D1'9E37) >> 48);
}

inline double lengthen(std::uint16_t shortened) {
  const std::uint64_t bits = std::uint64_t{shortened} << 48;
  double weight;
  std::memcpy(&weight, &bits, sizeof weight);
  return weight;
}

/// Lists the neighbours of the nodes [begin, end) and returns their number. `marks` has a zero for
/// each node, before and after.
inline Offset pack_slice(const Rows<>& rows, Offset begin, Offset end, Mask* marks, Node* listed,
                         Mask* masks) {
  Offset count = 0;
  for (Offset i = begin; i < end; ++i) {
    const auto bit = static_cast<Mask>(1 << (i - begin));
    for (const Node neighbor : rows[i]) {
      listed[count] = neighbor;
      count += marks[neighbor] == 0;
      marks[neighbor] |= bit;
    }
  }
  for (Offset e = 0; e < count; ++e) masks[e] = std::exchange(marks[listed[e]], Mask{0});
  return count;
}

inline Offset pack_slice(const Rows<>& rows, Offset begin, Offset end, Node* marks, Node* listed,
                         Tile* tiles) {
  const Offset first = rows.offsets[begin], last = rows.offsets[end];
  Node count = 0;
  for (Offset e = first; e < last; ++e) {
    const Node neighbor = listed[count] = rows.columns[e];
    count += marks[neighbor] == 0;
    marks[neighbor] = 1;
  }
  for (Node e = 0; e < count; ++e) marks[listed[e]] = e;
  std::fill_n(tiles, count, Tile{});
  for (Offset e = first, i = begin; e < last; ++e) {
    while (e == rows.offsets[i + 1]) ++i;
    tiles[marks[rows.columns[e]]].weights[i - begin] = shorten(rows.values[e]);
  }
  for (Node e = 0; e < count; ++e) marks[listed[e]] = 0;
  return count;
}

/// The length of a vector on n nodes: whole slices, with at least one spare zero at the end.
constexpr Offset padded(Offset n) { return round_up(n + 1, slice_height); }

/// One row for each slice. Its length is even: the last neighbour may be a filler with no weight.
template <class Weights, class Mark>
Rows<Weights> pack_slices(const Rows<>& rows, const Execution& execution) {
  const Offset n = rows.size(), n_slices = padded(n) / slice_height;
  PerWorker<Buffer<Mark>> marks(execution);
  const auto write = [&](Offset first, Offset last, Rows<Weights>& out, int worker) {
    if (marks[worker].empty()) marks[worker].assign(n, 0);
    for (Offset s = first; s < last; ++s) {
      const Offset begin = s * slice_height, end = std::min(begin + slice_height, n);
      const Offset most = rows.offsets[end] - rows.offsets[begin] + 1;
      Node* listed = out.columns.spare(most);
      Weights* weights = out.values.spare(most);
      const Offset count = pack_slice(rows, begin, end, marks[worker].data(), listed, weights);
      listed[count] = static_cast<Node>(begin);
      weights[count] = {};
      out.columns.resize(out.columns.size() + round_up(count, 2));
      out.values.resize(out.columns.size());
      out.end_row();
    }
  };
  const auto entries = static_cast<double>(rows.columns.size());
  return write_rows<Weights>(n_slices, rows_per_block(n_slices, entries), {entries / 2}, execution,
                             write);
}

}  // namespace lapgraph::detail
