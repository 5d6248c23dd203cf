// The rows of an unweighted radius graph in two or three dimensions, eight points to a vector.
//
// Coordinates are taken from a leaf's centre, in units of the radius, so single precision settles
// all but about one row in a thousand. A row with a pair too close to call is left to the exact
// path, which makes the graph the same.
#pragma once

#include "lapgraph/spatial/kd_tree.hpp"

namespace lapgraph::detail {

/// One thread's scratch space.
class ScreenedRows {
 public:
  ScreenedRows(const KdTree& tree, double squared_reach)
      : tree_(&tree), squared_reach_(squared_reach), scale_(1 / std::sqrt(squared_reach)) {}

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
  Node write_avx2(Node leaf, Node first, Node last, Rows<>& out) {
    const Box box = tree_->box(leaf);
    double extent = 0;
    for (int k = 0; k < Dims; ++k) {
      centre_[k] = box.low[k] + (box.high[k] - box.low[k]) / 2;
      half_[k] = std::max(box.high[k] - centre_[k], centre_[k] - box.low[k]) * scale_;
      extent = std::max(extent, half_[k]);
    }
    if (!(extent < 100)) return first;
    doubt_ = 16 * std::numeric_limits<float>::epsilon() * static_cast<float>(extent + 2);

    leaves_.clear();
    Offset most = scan_width;
    tree_->for_each_leaf(
        [&](Node id) {
          return tree_->space().squared_gap(tree_->box(id), box, Dims) <= squared_reach_;
        },
        [&](Node id) {
          leaves_.push_back(tree_->cell(id));
          most += leaf_size;
        });
    points_.resize(most);
    for (Buffer<float>& axis : axes_) axis.resize(most);
    const Offset count = gather<Dims>();
    for (; first < last; ++first) {
      const Offset length =
          select_neighbors<Dims>(first, count, out.columns.spare(count + scan_width));
      if (length < 0) break;
      out.columns.resize(out.columns.size() + length);
      out.end_row();
    }
    return first;
  }

  /// Copies the points of leaves_ that may be within reach of the box, and returns their number.
  template <int Dims>
  LAPGRAPH_AVX2 Offset gather() {
    const __m256 limit = _mm256_set1_ps(1 + doubt_), zero = _mm256_setzero_ps();
    const __m256d scale = _mm256_set1_pd(scale_);
    const Columns all = tree_->points();
    Offset count = 0;
    for (const KdTree::Cell leaf : leaves_) {
      for (Node i = leaf.begin; i < leaf.end; i += scan_width) {
        __m256 x[Dims], squared = zero;
        for (int k = 0; k < Dims; ++k) {
          const __m256d centre = _mm256_set1_pd(centre_[k]);
          const __m256d low = (_mm256_loadu_pd(all.axis(k) + i) - centre) * scale;
          const __m256d high = (_mm256_loadu_pd(all.axis(k) + i + 4) - centre) * scale;
          x[k] = _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
          const __m256 outside = _mm256_max_ps(x[k], -x[k]) - static_cast<float>(half_[k]);
          const __m256 gap = _mm256_max_ps(outside, zero);
          squared = _mm256_fmadd_ps(gap, gap, squared);
        }
        const unsigned set =
            lanes_where(_mm256_cmp_ps(squared, limit, _CMP_LE_OQ)) & first_lanes(leaf.end - i);
        const __m256i lanes = lane_list(set);
        for (int k = 0; k < Dims; ++k) {
          _mm256_storeu_ps(&axes_[k][count], _mm256_permutevar8x32_ps(x[k], lanes));
        }
        store_nodes(&points_[count], _mm256_add_epi32(lanes, _mm256_set1_epi32(i)));
        count += __builtin_popcount(set);
      }
    }
    for (Buffer<float>& axis : axes_) _mm256_storeu_ps(&axis[count], _mm256_set1_ps(1e9f));
    store_nodes(&points_[count], _mm256_setzero_si256());
    return count;
  }

  /// Writes the neighbours of a point and returns their number, or -1 if one is in doubt.
  template <int Dims>
  LAPGRAPH_AVX2 Offset select_neighbors(Node point, Offset count, Node* row) const {
    const __m256 limit = _mm256_set1_ps(1 + doubt_), sure = _mm256_set1_ps(1 - doubt_);
    const __m256i self = _mm256_set1_epi32(point);
    const Node* candidates = points_.data();
    const float* axis[Dims];
    __m256 at[Dims], farthest = _mm256_setzero_ps();
    for (int k = 0; k < Dims; ++k) {
      axis[k] = axes_[k].data();
      at[k] = _mm256_set1_ps(
          static_cast<float>((tree_->points().axis(k)[point] - centre_[k]) * scale_));
    }
    Offset length = 0;
    for (Offset i = 0; i < count; i += scan_width) {
      __m256 squared = _mm256_setzero_ps();
      for (int k = 0; k < Dims; ++k) {
        const __m256 step = at[k] - _mm256_loadu_ps(axis[k] + i);
        squared = _mm256_fmadd_ps(step, step, squared);
      }
      const __m256i names = load_nodes(candidates + i);
      const __m256 joined = _mm256_andnot_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(names, self)),
                                             _mm256_cmp_ps(squared, limit, _CMP_LE_OQ));
      farthest = _mm256_max_ps(farthest, _mm256_and_ps(squared, joined));
      const unsigned set = lanes_where(joined);
      store_nodes(row + length, _mm256_permutevar8x32_epi32(names, lane_list(set)));
      length += __builtin_popcount(set);
    }
    return lanes_where(_mm256_cmp_ps(farthest, sure, _CMP_GE_OQ)) == 0 ? length : -1;
  }

  double centre_[3] = {}, half_[3] = {};
  float doubt_ = 0;  ///< Bounds the error of a squared distance of about 1.
  Buffer<KdTree::Cell> leaves_;
  Buffer<Node> points_;
  Buffer<float> axes_[3];
#endif

  const KdTree* tree_;
  double squared_reach_, scale_;
};

}  // namespace lapgraph::detail
