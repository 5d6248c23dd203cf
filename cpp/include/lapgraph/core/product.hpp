// The product of a graph's Laplacian, L = D - W, with a vector in node order.
#pragma once

#include "lapgraph/core/cpu.hpp"
#include "lapgraph/core/graph.hpp"

namespace lapgraph {

namespace detail {

template <bool Weighted, class Real>
double row_product(const Rows<>& rows, const Real* x, Offset i) {
  return sum_over(rows.offsets[i], rows.offsets[i + 1], [&](Offset e) {
    return (Weighted ? rows.values[e] : 1) * (double{x[i]} - x[rows.columns[e]]);
  });
}

#if LAPGRAPH_HAS_AVX2
LAPGRAPH_AVX2 inline __m256d gather_four(const double* x, const Node* j) {
  return _mm256_set_pd(x[j[3]], x[j[2]], x[j[1]], x[j[0]]);
}
LAPGRAPH_AVX2 inline __m256d gather_four(const float* x, const Node* j) {
  return _mm256_cvtps_pd(_mm_set_ps(x[j[3]], x[j[2]], x[j[1]], x[j[0]]));
}

/// Takes `step` entries at a time and masks those past the end of the row. Most rows then take as
/// many steps as the one before, and few branches are mispredicted.
template <Offset step, bool Weighted, class Real>
LAPGRAPH_AVX2 void rows_product_avx2(const Rows<>& rows, const Real* x, Offset begin, Offset end,
                                     double* out) {
  constexpr Offset ahead = 256;
  const Offset* offsets = rows.offsets.data();
  const Node* columns = rows.columns.data();
  const double* weights = rows.values.data();
  Offset i = begin;
  for (const Offset safe = rows.columns.size() - step - ahead; i < end && offsets[i + 1] < safe;
       ++i) {
    const __m256d own = _mm256_set1_pd(x[i]);
    __m256d sum = _mm256_setzero_pd();
    for (Offset e = offsets[i], last = offsets[i + 1]; e < last; e += step) {
      prefetch(columns + e + ahead);
      if constexpr (Weighted) prefetch(weights + e + ahead), prefetch(weights + e + ahead + 8);
      const __m256i left = _mm256_set1_epi64x(last - e);
      for (Offset k = 0; k < step; k += 4) {
        const __m256i inside = _mm256_cmpgt_epi64(left, _mm256_set_epi64x(k + 3, k + 2, k + 1, k));
        const __m256d others = gather_four(x, columns + e + k);
        const __m256d drops =
            _mm256_and_pd(_mm256_sub_pd(own, others), _mm256_castsi256_pd(inside));
        if constexpr (Weighted) {
          sum = _mm256_fmadd_pd(_mm256_loadu_pd(weights + e + k), drops, sum);
        } else {
          sum = _mm256_add_pd(drops, sum);
        }
      }
    }
    const __m128d half = _mm_add_pd(_mm256_castpd256_pd128(sum), _mm256_extractf128_pd(sum, 1));
    out[i - begin] = _mm_cvtsd_f64(half) + _mm_cvtsd_f64(_mm_unpackhi_pd(half, half));
  }
  for (; i < end; ++i) out[i - begin] = row_product<Weighted>(rows, x, i);
}
#endif

template <bool Weighted, class Real>
void rows_product(const Rows<>& rows, const Real* x, Offset begin, Offset end, double* out) {
#if LAPGRAPH_HAS_AVX2
  if (using_avx2()) {
    const bool short_rows = rows.offsets[end] - rows.offsets[begin] <= 5 * (end - begin);
    return short_rows ? rows_product_avx2<4, Weighted>(rows, x, begin, end, out)
                      : rows_product_avx2<12, Weighted>(rows, x, begin, end, out);
  }
#endif
  for (Offset i = begin; i < end; ++i) out[i - begin] = row_product<Weighted>(rows, x, i);
}

/// The arithmetic is in doubles, whatever x is.
template <class Real>
void rows_product(const Rows<>& rows, const Real* x, Offset begin, Offset end, double* out) {
  if (rows.values.empty()) return rows_product<false>(rows, x, begin, end, out);
  rows_product<true>(rows, x, begin, end, out);
}

}  // namespace detail

/// out[i - begin] = (L x)[i] for the nodes in [begin, end). It sums w (x[i] - x[j]), which stays
/// accurate where x is nearly constant across the heavy edges.
inline void laplacian_product(const Graph& graph, const double* x, Offset begin, Offset end,
                              double* out) {
  detail::rows_product(graph.adjacency(), x, begin, end, out);
}

}  // namespace lapgraph
