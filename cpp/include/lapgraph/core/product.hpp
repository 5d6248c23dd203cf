// The product of a graph's Laplacian, L = D - W, with vectors in node order.
#pragma once

#include "lapgraph/core/cpu.hpp"
#include "lapgraph/core/graph.hpp"

namespace lapgraph {

#if LAPGRAPH_HAS_AVX2
namespace detail {

/// Takes twelve entries at a time and masks those past the end of the row: most rows of a kNN graph
/// then take one step, and no branch is mispredicted. Advances `out`, and returns the node at
/// which it stopped to keep from reading past the arrays.
LAPGRAPH_AVX2 inline Offset weighted_product_avx2(const Rows<>& rows, const double* x, Offset begin,
                                                  Offset end, double*& out) {
  constexpr Offset step = 12;
  const Offset* offsets = rows.offsets.data();
  for (; begin < end && offsets[begin + 1] + step <= rows.columns.size(); ++begin) {
    const __m256d own = _mm256_broadcast_sd(x + begin);
    __m256d sum = _mm256_setzero_pd();
    for (Offset e = offsets[begin], last = offsets[begin + 1]; e < last; e += step) {
      const Node* j = rows.columns.data() + e;
      const double* weights = rows.values.data() + e;
      prefetch(weights + 192);
      prefetch(weights + 200);
      prefetch(j + 192);
      const __m256i left = _mm256_set1_epi64x(last - e);
      for (Offset k = 0; k < step; k += 4) {
        const __m256i inside = _mm256_cmpgt_epi64(left, _mm256_set_epi64x(k + 3, k + 2, k + 1, k));
        const __m256d others = _mm256_set_pd(x[j[k + 3]], x[j[k + 2]], x[j[k + 1]], x[j[k]]);
        const __m256d steps = _mm256_and_pd(_mm256_sub_pd(own, others), _mm256_castsi256_pd(inside));
        sum = _mm256_fmadd_pd(_mm256_loadu_pd(weights + k), steps, sum);
      }
    }
    const __m128d half = _mm_add_pd(_mm256_castpd256_pd128(sum), _mm256_extractf128_pd(sum, 1));
    *out++ = _mm_cvtsd_f64(half) + _mm_cvtsd_f64(_mm_unpackhi_pd(half, half));
  }
  return begin;
}

}  // namespace detail
#endif

/// out[i - begin] = (L x)[i] for the nodes in [begin, end). It sums w (x[i] - x[j]), which stays
/// accurate where x is nearly constant across the heavy edges.
inline void laplacian_product(const Graph& graph, const double* x, Offset begin, Offset end,
                              double* out) {
  const Offset* offsets = graph.adjacency().offsets.data();
  const Node* columns = graph.adjacency().columns.data();
  const double* weights = graph.weighted() ? graph.adjacency().values.data() : nullptr;
#if LAPGRAPH_HAS_AVX2
  if (using_avx2() && weights != nullptr) begin = detail::weighted_product_avx2(graph.adjacency(), x, begin, end, out);
#endif
  for (Offset i = begin; i < end; ++i) {
    const double own = x[i];
    *out++ = weights != nullptr
                         ? sum_over(offsets[i], offsets[i + 1],
                                    [=](Offset e) { return weights[e] * (own - x[columns[e]]); })
                         : sum_over(offsets[i], offsets[i + 1],
                                    [=](Offset e) { return own - x[columns[e]]; });
  }
}

/// The product with Width vectors in one pass over the graph; x holds Width numbers for each node.
/// Calls use(i, row) with row i of L x for the nodes in [begin, end). Mark `use` LAPGRAPH_INLINE.
template <int Width, class Real, class Use>
void laplacian_block_product(const Graph& graph, const Real* x, Offset begin, Offset end,
                             Use&& use) {
  const Offset* offsets = graph.adjacency().offsets.data();
  const Node* columns = graph.adjacency().columns.data();
  const double* weights = graph.weighted() ? graph.adjacency().values.data() : nullptr;
  const double* degree = graph.degrees().data();
  vectorized([=, &use]() LAPGRAPH_INLINE {
    for (Offset i = begin; i < end; ++i) {
      Real row[Width];
      const auto own = static_cast<Real>(degree[i]);
      LAPGRAPH_LANES
      for (int k = 0; k < Width; ++k) row[k] = own * x[i * Width + k];
      if (weights != nullptr) {
        for (Offset e = offsets[i]; e < offsets[i + 1]; ++e) {
          const Real* other = x + Offset{columns[e]} * Width;
          const auto weight = static_cast<Real>(weights[e]);
          LAPGRAPH_LANES
          for (int k = 0; k < Width; ++k) row[k] -= weight * other[k];
        }
      } else {
        for (Offset e = offsets[i]; e < offsets[i + 1]; ++e) {
          const Real* other = x + Offset{columns[e]} * Width;
          LAPGRAPH_LANES
          for (int k = 0; k < Width; ++k) row[k] -= other[k];
        }
      }
      use(i, row);
    }
  });
}

}  // namespace lapgraph
