// Compact forms of a graph, for the many single-precision Laplacian products of a solve.
//
// A slice is a few consecutive nodes, which share most of their neighbours. It lists the union of
// those once, each with its weights to all the slice's nodes. A product then needs one broadcast
// and a few vector operations for each listed neighbour: no gather, few loop exits to mispredict,
// and a fraction of the bytes of sparse rows.
#pragma once

#include "lapgraph/core/rows.hpp"

namespace lapgraph::detail {

/// The length of a vector on n nodes: whole slices, with at least one spare zero at the end.
constexpr Offset padded(Offset n) { return round_up(n + 1, 16); }

/// Slices are filled up to a multiple of this length, with neighbours of no weight.
inline constexpr Offset slice_step = 4;

class Slices {
 public:
  virtual ~Slices() = default;

  /// out[i - begin] = unit() (L x)[i] for i in [begin, end). Both ends are multiples of 16, and x
  /// is padded.
  virtual void product(const float* x, Offset begin, Offset end, float* out) const = 0;

  /// The power of two by which the weights were multiplied to suit single precision.
  virtual double unit() const = 0;
  /// Weights below this are left out.
  virtual double lost() const = 0;
};

/// One row for each slice of `height` nodes. pack(begin, end, marks, listed, weights) writes that
/// of the nodes [begin, end) and returns its length. It has room for one more than their entries.
/// `marks` has a zero for each node, before and after.
template <class Weights, class Pack>
Rows<Weights> pack_slices(const Rows<>& rows, Offset height, const Execution& execution,
                          Pack&& pack) {
  const Offset n = rows.size(), n_slices = padded(n) / height;
  PerWorker<Buffer<std::uint32_t>> marks(execution);
  const auto write = [&](Offset first, Offset last, Rows<Weights>& out, int worker) {
    if (marks[worker].empty()) marks[worker].assign(padded(n), 0);
    for (Offset s = first; s < last; ++s) {
      const Offset begin = std::min(s * height, n), end = std::min(begin + height, n);
      const Offset most = rows.offsets[end] - rows.offsets[begin] + slice_step;
      Node* listed = out.columns.spare(most);
      Weights* weights = out.values.spare(most);
      const Offset count = pack(begin, end, marks[worker].data(), listed, weights);
      std::fill_n(listed + count, slice_step, static_cast<Node>(s * height));
      std::fill_n(weights + count, slice_step, Weights{});
      out.columns.resize(out.columns.size() + round_up(count, slice_step));
      out.values.resize(out.columns.size());
      out.end_row();
    }
  };
  const auto entries = static_cast<double>(rows.columns.size());
  return write_rows<Weights>(n_slices, rows_per_block(n_slices, entries),
                             {4 * entries / static_cast<double>(height)}, execution, write);
}

}  // namespace lapgraph::detail
