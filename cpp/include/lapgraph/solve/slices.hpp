// The Laplacian product on the format of slice_format.hpp.
#pragma once

#include "lapgraph/core/cpu.hpp"
#include "lapgraph/solve/slice_format.hpp"

namespace lapgraph::detail {

struct alignas(64) SliceWeights {
  double at[slice_height];
};

inline constexpr std::array<SliceWeights, 256> mask_weights = [] {
  std::array<SliceWeights, 256> table{};
  for (std::size_t mask = 0; mask < 256; ++mask) {
    for (int r = 0; r < slice_height; ++r) table[mask].at[r] = (mask >> r) & 1;
  }
  return table;
}();

/// One slice of L x, given its listed neighbours and x at its own nodes.
inline void slice_product(const Node* columns, const Mask* masks, Offset count, const double* x,
                          const double* own, double* out) {
  double sums[slice_height] = {};
  for (Offset e = 0; e < count; ++e) {
    const double other = x[columns[e]];
    const double* weights = mask_weights[masks[e]].at;
    LAPGRAPH_LANES
    for (int r = 0; r < slice_height; ++r) sums[r] += weights[r] * (own[r] - other);
  }
  std::copy_n(sums, slice_height, out);
}

inline void slice_product(const Node* columns, const Tile* tiles, Offset count, const double* x,
                          const double* own, double* out) {
  double sums[slice_height] = {};
  for (Offset e = 0; e < count; ++e) {
    const double other = x[columns[e]];
    LAPGRAPH_LANES
    for (int r = 0; r < slice_height; ++r)
      sums[r] += lengthen(tiles[e].weights[r]) * (own[r] - other);
  }
  std::copy_n(sums, slice_height, out);
}

#if LAPGRAPH_HAS_AVX2
struct WideRow {
  __m256d low, high;
};

LAPGRAPH_AVX2 inline WideRow unpack(const Mask* mask) {
  const double* weights = mask_weights[*mask].at;
  return {_mm256_load_pd(weights), _mm256_load_pd(weights + 4)};
}

/// Byte shuffles move each weight to the top of its double.
LAPGRAPH_AVX2 inline WideRow unpack(const Tile* tile) {
  const __m256i all =
      _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(tile)));
  constexpr long long zeros = 0x8080'8080'8080, first = 0x0100LL << 48, step = 0x0202LL << 48;
  const __m256i low = _mm256_set_epi64x(zeros + first + 3 * step, zeros + first + 2 * step,
                                        zeros + first + step, zeros + first);
  const __m256i high = _mm256_add_epi64(low, _mm256_set1_epi64x(4 * step));
  return {_mm256_castsi256_pd(_mm256_shuffle_epi8(all, low)),
          _mm256_castsi256_pd(_mm256_shuffle_epi8(all, high))};
}

template <class Weights>
LAPGRAPH_AVX2 inline void add_neighbor(WideRow& sums, const Weights* packed, WideRow own,
                                       const double* other) {
  const WideRow weights = unpack(packed);
  const __m256d value = _mm256_broadcast_sd(other);
  sums.low = _mm256_fmadd_pd(weights.low, _mm256_sub_pd(own.low, value), sums.low);
  sums.high = _mm256_fmadd_pd(weights.high, _mm256_sub_pd(own.high, value), sums.high);
}

template <class Weights>
LAPGRAPH_AVX2 void slices_product_avx2(const Rows<Weights>& slices, const double* x, Offset first,
                                       Offset last, double* out) {
  const Node* columns = slices.columns.data();
  const Weights* weights = slices.values.data();
  for (Offset s = first; s < last; ++s, out += slice_height) {
    const double* at = x + s * slice_height;
    const WideRow own{_mm256_loadu_pd(at), _mm256_loadu_pd(at + 4)};
    WideRow even{}, odd{};
    for (Offset e = slices.offsets[s], end = slices.offsets[s + 1]; e < end; e += 2) {
      if constexpr (sizeof(Weights) > 1)
        prefetch(reinterpret_cast<const char*>(weights + e) + 1536);
      add_neighbor(even, weights + e, own, x + columns[e]);
      add_neighbor(odd, weights + e + 1, own, x + columns[e + 1]);
    }
    _mm256_storeu_pd(out, _mm256_add_pd(even.low, odd.low));
    _mm256_storeu_pd(out + 4, _mm256_add_pd(even.high, odd.high));
  }
}
#endif

class Slices {
 public:
  Slices(const Rows<>& rows, const Execution& execution) {
    if (rows.values.empty()) {
      masks_ = pack_slices<Mask, Mask>(rows, execution);
    } else {
      tiles_ = pack_slices<Tile, Node>(rows, execution);
    }
  }

  /// Whether the weights are kept without rounding.
  bool exact() const { return tiles_.size() == 0; }

  /// out[i - begin] = (L x)[i] for i in [begin, end). Both ends, and the length of x, are
  /// multiples of slice_height.
  void product(const double* x, Offset begin, Offset end, double* out) const {
    if (exact()) return product(masks_, x, begin / slice_height, end / slice_height, out);
    product(tiles_, x, begin / slice_height, end / slice_height, out);
  }

 private:
  template <class Weights>
  static void product(const Rows<Weights>& slices, const double* x, Offset first, Offset last,
                      double* out) {
#if LAPGRAPH_HAS_AVX2
    if (using_avx2()) return slices_product_avx2(slices, x, first, last, out);
#endif
    for (Offset s = first; s < last; ++s, out += slice_height) {
      slice_product(slices[s].data(), slices.values.data() + slices.offsets[s], slices.length(s), x,
                    x + s * slice_height, out);
    }
  }

  Rows<Mask> masks_;
  Rows<Tile> tiles_;
};

}  // namespace lapgraph::detail
