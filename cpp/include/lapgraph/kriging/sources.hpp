// What predictions draw on, and what one of them is made of.
#pragma once

#include "lapgraph/kriging/cell_search.hpp"

namespace lapgraph {

/// For each query, an observation that is to be taken out of every mean that holds it. It lies at
/// the query, and belongs to a row of the tree, or to none if that is -1. Empty to take none out.
struct HeldOut {
  Span<const Node> row;
  Span<const double> precision, values;

  /// Taking the observation out moves mean i away from it by this multiple of their difference.
  /// It is -1 if nothing is left.
  double lift(const Means& means, Node query, Offset i) const {
    if (row.empty() || row[query] < 0) return 0;
    const Node site = means.tree().rank()[row[query]];
    if (site < means[i].begin || site >= means[i].end) return 0;
    const double rest = means[i].precision - precision[query];
    return rest > 1e-9 * means[i].precision ? precision[query] / rest : -1;
  }
};

/// What one query's prediction is made of: a weight on each of some means.
struct Prediction {
  Node query;
  Offset size;
  const Offset* means;
  const double* weights;
  const double* nearness;  ///< Weights for a plain average of the nearest sites.
  double variance;         ///< Of its difference from the surface.
};

namespace detail {

/// All that a prediction may draw on, and how much of it each one takes.
struct Sources {
  Means means;
  CellWeights weights;
  Variogram variogram;
  Offset n_sites, n_cells;
  Buffer<double> misfit;  ///< For each cell, the variance that comes of taking it for a point.

  Sources(const KdTree& tree, const Sites& sites, const Variogram& shape, Offset most_sites,
          Offset most_cells)
      : means(tree, sites),
        weights(means),
        variogram(shape),
        n_sites(std::min<Offset>(most_sites, tree.size())),
        n_cells(std::min(most_cells, weights.count)),
        misfit(means.cells()) {
    require(most_sites >= 1 && most_sites <= 256 && most_cells >= 0 && most_cells <= 256,
            "a prediction takes 1 to 256 sites, and up to 256 cells");
    for (Node id = 0; id < means.cells(); ++id) {
      const Means::Mean& mean = means[means.of_cell(id)];
      misfit[id] = 2 * std::max(variogram.at_scale(mean.spread), 0.0) +
                   mean.detail / (mean.end - mean.begin);
    }
  }
};

}  // namespace detail
}  // namespace lapgraph
