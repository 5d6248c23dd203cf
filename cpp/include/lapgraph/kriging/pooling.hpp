// Replacing sites by block means, where the noise hides every difference between them.
#pragma once

#include "lapgraph/kriging/cells.hpp"
#include "lapgraph/kriging/variogram.hpp"

namespace lapgraph {

struct Pooling {
  double noise;  ///< The variance at unit weight.
  double blur;   ///< In a block the surface varies about a plane by at most this times its noise.
  Offset most;   ///< Sites in a block.
};

/// The block of each row, numbered in the order of the tree. Two halves whose values differ by five
/// standard deviations are never pooled, so a peak that the variogram knows nothing of survives.
inline Buffer<Node> pool_sites(const Cells& cells, Span<const double> values, Offset columns,
                               const Variogram& variogram, const Pooling& rule) {
  const Buffer<double> means = cells.means(values, columns);
  Buffer<char> starts(cells.size(), 0);
  const auto is_block = [&](auto& self, Cells::Cell cell) -> bool {
    if (!cell.middle) return true;
    const auto [left, right] = cells.halves(cell);
    const bool first = self(self, left), second = self(self, right);
    const auto alike = [&, a = left, b = right] {
      const double spread = cells.spread(cell), allowed = rule.blur * rule.noise;
      if (variogram.within(spread) * cells.weight(cell) > allowed) return false;
      const double noise = rule.noise * (1 / cells.weight(a) + 1 / cells.weight(b));
      const double *x = &means[cells.index(a) * columns], *y = &means[cells.index(b) * columns];
      const double step = max_over(0, columns, [&](Offset c) { return std::abs(x[c] - y[c]); });
      return step * step <= 25 * noise || step * step <= 25 * (noise + 2 * variogram(4 * spread));
    };
    return !(starts[cell.middle] = !(first && second && cell.count() <= rule.most && alike()));
  };
  is_block(is_block, cells.root());
  Buffer<Node> block(cells.size());
  for (Node site = 0, count = 0; site < cells.size(); ++site) {
    block[cells.order()[site]] = count += starts[site];
  }
  return block;
}

}  // namespace lapgraph
