// The product of a graph's Laplacian, L = D - W, with vectors in node order.
#pragma once

#include "lapgraph/core/cpu.hpp"
#include "lapgraph/core/graph.hpp"

namespace lapgraph {

/// out[i - begin] = (L x)[i] for the nodes in [begin, end). It sums w (x[i] - x[j]), which stays
/// accurate where x is nearly constant across the heavy edges.
inline void laplacian_product(const Graph& graph, const double* x, Offset begin, Offset end,
                              double* out) {
  const Offset* offsets = graph.adjacency().offsets.data();
  const Node* columns = graph.adjacency().columns.data();
  const double* weights = graph.weighted() ? graph.adjacency().values.data() : nullptr;
  for (Offset i = begin; i < end; ++i) {
    const double own = x[i];
    out[i - begin] =
        weights != nullptr
            ? sum_over(offsets[i], offsets[i + 1],
                       [=](Offset e) { return weights[e] * (own - x[columns[e]]); })
            : sum_over(offsets[i], offsets[i + 1], [=](Offset e) { return own - x[columns[e]]; });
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
