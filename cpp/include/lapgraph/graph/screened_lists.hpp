// Each point's nearest neighbours in two or three dimensions, eight points to a vector.
//
// As in screened_rows.hpp, single precision settles nearly every point, and the rest are left to
// the exact search, which makes the lists the same.
#pragma once

#include "lapgraph/spatial/float_vicinity.hpp"

namespace lapgraph::detail {

/// One thread's scratch space.
class ScreenedLists {
 public:
  ScreenedLists(const KdTree& tree, Offset k) : tree_(&tree), k_(k) {}

  bool applies() const { return suits_float_vicinity(*tree_) && k_ <= small_list / 3; }

  /// Takes note of the squared distance to a point's k-th neighbour, however it was found. That is
  /// the guess for the points that follow.
  void learn(double kth) {
    typical_ = kth > 4 * typical_ || kth < typical_ / 4 ? kth : typical_ + (kth - typical_) / 8;
  }

  /// For a leaf's points from `first` on, appends each one's list and calls found(i, kth), with
  /// the squared distance to its k-th neighbour. Returns the first that it could not settle.
  template <class Found>
  Node write([[maybe_unused]] Node leaf, Node first, [[maybe_unused]] Node last,
             [[maybe_unused]] Rows<>& out, [[maybe_unused]] Found&& found) {
#if LAPGRAPH_HAS_AVX2
    if (typical_ > 1e-290 && typical_ < 1e290) {
      return tree_->dims() == 2 ? write_avx2<2>(leaf, first, last, out, found)
                                : write_avx2<3>(leaf, first, last, out, found);
    }
#endif
    return first;
  }

 private:
#if LAPGRAPH_HAS_AVX2
  template <int Dims, class Found>
  LAPGRAPH_AVX2 Node write_avx2(Node leaf, Node first, Node last, Rows<>& out, Found& found) {
    // Few points have their k-th neighbour beyond this. A new reach costs a walk of the tree.
    const double spread = 1 / std::sqrt(static_cast<double>(k_));
    const double wanted = typical_ * (1 + (Dims == 2 ? 4 : 3) * spread);
    if (!near_.in_district(first) || reach_ > 2 * wanted || reach_ < wanted / 1.4) reach_ = wanted;
    // Beside a much denser region there are too many points to be of use.
    if (!near_.gather<Dims>(*tree_, leaf, reach_, Dims * (64 + 4 * k_))) return first;
    names_.resize(near_.size() + scan_width);
    excesses_.resize(near_.size() + scan_width);

    for (Offset self = near_.place_of(first); first < last; ++first, ++self) {
      // A short list is quick to rank.
      const auto guess = static_cast<float>(std::min(typical_ / reach_ * (1 + 1.6 * spread), 1.0));
      double kth = -1;
      for (const float limit : {guess, 1.0f}) {
        const Offset count = shortlist<Dims>(self, limit);
        if (count < k_ || count > small_list) continue;
        if ((kth = choose_in_floats(first, count, out)) >= 0) break;
        if ((kth = choose_exactly(first, count, (limit - near_.doubt()) * reach_, out)) >= 0) break;
      }
      if (kth < 0) break;
      out.end_row();
      found(first, kth);
    }
    return first;
  }

  /// Appends the k nearest of the shortlist, and returns the squared distance to the k-th, or -1
  /// if another is too close to that to call.
  LAPGRAPH_AVX2 double choose_in_floats(Node point, Offset count, Rows<>& out) const {
    RankOf<float> ranks[small_list];
    count_below(excesses_.data(), count, ranks);
    // Indexed by rank + 1. Tied values leave a place vacant, as NaN.
    float sorted[small_list + 2];
    Node by_rank[small_list + 1];
    sorted[k_ - 1] = sorted[k_] = sorted[k_ + 1] = std::numeric_limits<float>::quiet_NaN();
    sorted[0] = -2;
    sorted[count + 1] = 0;
    Node* next = out.columns.spare(count + 1);
    for (Offset e = 0; e < count; ++e) {
      sorted[ranks[e] + 1] = excesses_[e];
      *next = by_rank[ranks[e] + 1] = names_[e];
      next += ranks[e] < k_;
    }
    const float margin = 3 * near_.doubt();  // two errors, and the slack of a tie
    if (!(sorted[k_] - sorted[k_ - 1] > margin && sorted[k_ + 1] - sorted[k_] > margin)) return -1;
    out.columns.resize(out.columns.size() + k_);
    return tree_->squared_distance(point, by_rank[k_]);
  }

  /// The same with ties, or -1 if they may lie beyond what the shortlist is sure to cover.
  double choose_exactly(Node point, Offset count, double covered, Rows<>& out) {
    squared_.resize(count);
    for (Offset e = 0; e < count; ++e) squared_[e] = tree_->squared_distance(point, names_[e]);
    const double kth = kth_smallest(squared_, k_, scratch_);
    const double reach = tree_->space().tie_reach(kth);
    if (reach > covered) return -1;
    for (Offset e = 0; e < count; ++e) {
      if (squared_[e] <= reach) out.columns.push_back(names_[e]);
    }
    return kth;
  }

  /// Lists the others within a squared distance of a point, with how far they exceed it.
  template <int Dims>
  LAPGRAPH_AVX2 Offset shortlist(Offset self, float limit) {
    Node* names = names_.data();
    float* excesses = excesses_.data();
    Offset count = 0;
    near_.scan<Dims>(self, limit, [&](__m256 excess, __m256i points) LAPGRAPH_AVX2 {
      const unsigned set = lanes_where(excess);
      _mm256_storeu_ps(excesses + count, _mm256_permutevar8x32_ps(excess, lane_list(set)));
      store_nodes(names + count, _mm256_permutevar8x32_epi32(points, lane_list(set)));
      count += __builtin_popcount(set);
    });
    return count;
  }

  FloatVicinity near_;
  double reach_ = 0;
  Buffer<Node> names_;
  Buffer<float> excesses_;
  Buffer<double> squared_, scratch_;
#endif

  const KdTree* tree_;
  Offset k_;
  double typical_ = 0;
};

}  // namespace lapgraph::detail
