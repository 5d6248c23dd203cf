// The rows of an unweighted radius graph in two or three dimensions, eight points to a vector.
//
// Coordinates are taken from a nearby centre, in units of the radius, so single precision settles
// all but about one row in a thousand. A row with a pair too close to call is left to the exact
// path, which makes the graph the same.
#pragma once

#include "lapgraph/spatial/neighborhood.hpp"

namespace lapgraph::detail {

/// One thread's scratch space.
class ScreenedRows {
 public:
  ScreenedRows(const KdTree& tree, double squared_reach)
      : tree_(&tree), squared_reach_(squared_reach) {}

  /// Appends the rows of a leaf's points from `first` on. Returns the first that it did not write.
  Node write([[maybe_unused]] Node leaf, Node first, [[maybe_unused]] Node last,
             [[maybe_unused]] Rows<>& out) {
#if LAPGRAPH_HAS_AVX2
    if (using_avx2() && squared_reach_ > 0 && !tree_->space().periodic()) {
      if (tree_->dims() == 2) return write_avx2<2>(leaf, first, last, out);
      if (tree_->dims() == 3) return write_avx2<3>(leaf, first, last, out);
    }
#endif
    return first;
  }

 private:
#if LAPGRAPH_HAS_AVX2
  template <int Dims>
  LAPGRAPH_AVX2 Node write_avx2(Node leaf, Node first, Node last, Rows<>& out) {
    if (!near_.gather<Dims>(*tree_, leaf, squared_reach_)) return first;
    const FloatPoints& near = near_.points();
    const Offset count = near.size;
    const Node* names = near.names.data();
    const float* axes[Dims];
    for (int k = 0; k < Dims; ++k) axes[k] = near.axes[k].data();

    // |a - b|^2 = |a|^2 + |b|^2 - 2 a.b takes one operation an axis.
    lengths_.resize(count + scan_width);
    float* lengths = lengths_.data();
    for (Offset i = 0; i < count; i += scan_width) {
      __m256 squared = _mm256_setzero_ps();
      for (const float* axis : axes) {
        squared = _mm256_fmadd_ps(_mm256_loadu_ps(axis + i), _mm256_loadu_ps(axis + i), squared);
      }
      _mm256_storeu_ps(lengths + i, squared);
    }

    const float doubt = near_.doubt();
    Offset self = std::lower_bound(names, names + count, first) - names;
    for (; first < last; ++first, ++self) {
      __m256 factors[Dims];
      for (int k = 0; k < Dims; ++k) factors[k] = _mm256_set1_ps(-2 * axes[k][self]);
      const float own = std::exchange(lengths[self], 1e30f);
      const __m256 start = _mm256_set1_ps(own - (1 + doubt));
      Node *const row = out.columns.spare(count + scan_width), *next = row;
      __m256i closest = _mm256_setzero_si256();
      for (Offset i = 0; i < count; i += scan_width) {
        __m256 excess = start + _mm256_loadu_ps(lengths + i);
        for (int k = 0; k < Dims; ++k) {
          excess = _mm256_fmadd_ps(factors[k], _mm256_loadu_ps(axes[k] + i), excess);
        }
        // Read as an integer, the negative float that is nearest zero is the least.
        closest = _mm256_min_epi32(closest, _mm256_castps_si256(excess));
        const unsigned set = lanes_where(excess);
        store_nodes(next, _mm256_permutevar8x32_epi32(load_nodes(names + i), lane_list(set)));
        next += __builtin_popcount(set);
      }
      lengths[self] = own;
      const __m256i sure = _mm256_castps_si256(_mm256_set1_ps(-2 * doubt));
      if (lanes_where(_mm256_castsi256_ps(_mm256_cmpgt_epi32(sure, closest))) != 0) break;
      out.columns.resize(out.columns.size() + (next - row));
      out.end_row();
    }
    return first;
  }

  Neighborhood near_;
  Buffer<float> lengths_;
#endif

  const KdTree* tree_;
  double squared_reach_;
};

}  // namespace lapgraph::detail
