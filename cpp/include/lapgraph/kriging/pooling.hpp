// Replacing sites by block means, where the noise hides every difference between them.
#pragma once

#include "lapgraph/kriging/cells.hpp"
#include "lapgraph/kriging/variogram.hpp"

namespace lapgraph {

struct Pooling {
  double noise;  ///< The variance at unit weight.
  double blur;   ///< In a block the surface varies about a plane by at most this times its noise.
  Offset most;   ///< Sites in a block.
  Offset around = 0;  ///< So many sites stay single around values that differ.
};

/// The block of each row, numbered in the order of the tree. Two halves whose values differ by five
/// standard deviations are never pooled, so a peak that the variogram knows nothing of survives.
inline Buffer<Node> pool_sites(const Cells& cells, Span<const double> values, Offset columns,
                               const Variogram& variogram, const Pooling& rule) {
  const Buffer<double> means = cells.means(values, columns);
  Buffer<char> starts(cells.size(), 0);
  const auto differ = [&](Cells::Cell a, Cells::Cell b, double spread) {
    const double *x = &means[cells.index(a) * columns], *y = &means[cells.index(b) * columns];
    double step = 0;
    for (Offset c = 0; c < columns; ++c) step = std::max(step, std::abs(x[c] - y[c]));
    const double excess =
        step * step / 25 - rule.noise * (1 / cells.weight(a) + 1 / cells.weight(b));
    return excess > 0 && excess > 2 * variogram(4 * spread);
  };
  // Whether the cell stays whole. In one that the model would pool, only the values are asked.
  const auto is_whole = [&](auto& self, Cells::Cell cell, bool hidden) -> bool {
    if (!cell.middle) return true;
    const double spread = cells.spread(cell);
    hidden = hidden || (cell.count() <= rule.most &&
                        variogram.within(spread) * cells.weight(cell) <= rule.blur * rule.noise);
    const auto [left, right] = cells.halves(cell);
    const bool first = self(self, left, hidden), second = self(self, right, hidden);
    if (hidden && first && second && !differ(left, right, spread)) return true;
    starts[cell.middle] = 1;
    if (cell.count() <= rule.around && hidden)
      std::fill(&starts[cell.begin + 1], starts.data() + cell.end, 1);
    return false;
  };
  is_whole(is_whole, cells.root(), false);
  Buffer<Node> block(cells.size());
  for (Node site = 0, count = 0; site < cells.size(); ++site) {
    block[cells.order()[site]] = count += starts[site];
  }
  return block;
}

}  // namespace lapgraph
