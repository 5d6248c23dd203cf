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

  bool applies() const {
    return suits_float_vicinity(*tree_) && tree_->dims() > 1 && k_ <= small_list / 3;
  }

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
  /// The entries of a shortlist that are ranked at once.
  static constexpr Offset batch = 3 * scan_width;

  template <int Dims, class Found>
  LAPGRAPH_AVX2 Node write_avx2(Node leaf, Node first, Node last, Rows<>& out, Found& found) {
    // Few points have their k-th neighbour beyond this. A new reach costs a walk of the tree.
    const double spread = 1 / std::sqrt(static_cast<double>(k_));
    const double wanted = typical_ * (1 + (Dims == 2 ? 4 : 3) * spread);
    if (!near_.in_district(first) || reach_ > 2 * wanted || reach_ < wanted / 1.4) reach_ = wanted;
    // Beside a much denser region there are too many points to be of use.
    if (!near_.gather<Dims>(*tree_, leaf, reach_, Dims * (64 + 4 * k_))) return first;
    names_.resize(near_.size() + scan_width);
    excesses_.resize(near_.size() + batch);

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
  LAPGRAPH_AVX2 double choose_in_floats(Node point, Offset count, Rows<>& out) {
    float* const excesses = excesses_.data();
    for (Offset i = 0; i < batch; i += scan_width)
      _mm256_storeu_ps(excesses + count + i, _mm256_set1_ps(1));
    const Offset last = place_of_kth(count);
    const float margin = 3 * near_.doubt();  // two errors, and the slack of a tie
    if (last < 0 || excesses[last] + margin >= 0) return -1;

    Node *const row = out.columns.spare(count + scan_width), *next = row;
    const Node* const names = names_.data();
    const __m256 kth = _mm256_set1_ps(excesses[last]);
    int clear = 0;
    for (Offset i = 0; i < count; i += scan_width) {
      const __m256 beyond = _mm256_loadu_ps(excesses + i) - kth;
      const unsigned set = lanes_where(beyond - margin);
      store_nodes(next, _mm256_permutevar8x32_epi32(load_nodes(names + i), lane_list(set)));
      next += __builtin_popcount(set);
      clear += __builtin_popcount(lanes_where(beyond + margin));
    }
    if (next - row != k_ || clear != k_ - 1) return -1;
    out.columns.resize(out.columns.size() + k_);
    return tree_->squared_distance(point, names[last]);
  }

  /// An entry of the padded shortlist that has k - 1 below it, or -1 if ties leave none.
  LAPGRAPH_AVX2 Offset place_of_kth(Offset count) const {
    constexpr int vectors = batch / scan_width;
    const float* const excesses = excesses_.data();
    const __m256i wanted = _mm256_set1_epi32(static_cast<int>(k_ - 1));
    for (Offset first = 0; first < count; first += batch) {
      __m256i below[vectors] = {};
      for (Offset j = 0; j < round_up(count, scan_width); ++j) {
        for (int v = 0; v < vectors; ++v) {
          const __m256 own = _mm256_loadu_ps(excesses + first + v * scan_width);
          const __m256 lower = _mm256_cmp_ps(_mm256_broadcast_ss(excesses + j), own, _CMP_LT_OQ);
          below[v] = _mm256_sub_epi32(below[v], _mm256_castps_si256(lower));
        }
      }
      unsigned set = 0;
      for (int v = 0; v < vectors; ++v) {
        set |= lanes_where(_mm256_castsi256_ps(_mm256_cmpeq_epi32(below[v], wanted))) << 8 * v;
      }
      if (set != 0) return first + __builtin_ctz(set);
    }
    return -1;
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
