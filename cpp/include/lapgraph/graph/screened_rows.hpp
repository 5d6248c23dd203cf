// The rows of an unweighted radius graph in up to three dimensions, eight points to a vector.
//
// Coordinates are taken from a nearby centre, in units of the radius, so single precision settles
// all but about one row in a thousand. A row with a pair too close to call is left to the exact
// path, which makes the graph the same.
#pragma once

#include "lapgraph/spatial/float_vicinity.hpp"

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
    if (suits_float_vicinity(*tree_) && squared_reach_ > 0) {
      if (tree_->dims() == 1) return write_avx2<1>(leaf, first, last, out);
      return tree_->dims() == 2 ? write_avx2<2>(leaf, first, last, out)
                                : write_avx2<3>(leaf, first, last, out);
    }
#endif
    return first;
  }

 private:
#if LAPGRAPH_HAS_AVX2
  template <int Dims>
  LAPGRAPH_AVX2 Node write_avx2(Node leaf, Node first, Node last, Rows<>& out) {
    if (!near_.gather<Dims>(*tree_, leaf, squared_reach_)) return first;
    const float doubt = near_.doubt();
    for (Offset self = near_.place_of(first); first < last; ++first, ++self) {
      Node *const row = out.columns.spare(near_.size() + scan_width), *next = row;
      __m256i closest = _mm256_setzero_si256();
      near_.scan<Dims>(self, 1 + doubt, [&](__m256 excess, __m256i points) LAPGRAPH_AVX2 {
        // Read as an integer, the negative float that is nearest zero is the least.
        closest = _mm256_min_epi32(closest, _mm256_castps_si256(excess));
        const unsigned set = lanes_where(excess);
        store_nodes(next, _mm256_permutevar8x32_epi32(points, lane_list(set)));
        next += __builtin_popcount(set);
      });
      const __m256i sure = _mm256_castps_si256(_mm256_set1_ps(-2 * doubt));
      if (lanes_where(_mm256_castsi256_ps(_mm256_cmpgt_epi32(sure, closest))) != 0) break;
      out.columns.resize(out.columns.size() + (next - row));
      out.end_row();
    }
    return first;
  }

  FloatVicinity near_;
#endif

  const KdTree* tree_;
  double squared_reach_;
};

}  // namespace lapgraph::detail
