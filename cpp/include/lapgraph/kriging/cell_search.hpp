// Choosing cells of every size around a point.
#pragma once

#include "lapgraph/kriging/means.hpp"
#include "lapgraph/spatial/nearest.hpp"

namespace lapgraph::detail {

/// A cell's remoteness is its squared distance times a weight that falls with its size, so a search
/// finds small cells nearby and ever larger ones farther off. Where the data are lines, or end at
/// a gap, few small cells are near, and the search reaches across.
struct CellWeights {
  Buffer<double> weight;  ///< Never lower in a cell than in its parent.
  Buffer<bool> offered;   ///< A cell hardly smaller than one above it would add nothing.
  Offset count = 0;       ///< Of those offered.

  explicit CellWeights(const Means& means) : weight(means.cells()), offered(means.cells()) {
    const KdTree& tree = means.tree();
    const auto squared_size = [&](Node id) {
      const Box box = tree.box(id);
      return 1e-200 + sum_over(0, tree.dims(), [=](Offset k) {
               return (box.high[k] - box.low[k]) * (box.high[k] - box.low[k]);
             });
    };
    const auto walk = [&](auto& self, Node id, double parent, double above) -> void {
      const KdTree::Cell& cell = tree.cell(id);
      const double own = squared_size(id);
      weight[id] = std::pow(parent, -0.6);
      offered[id] = cell.end - cell.begin > 1 && (cell.is_leaf() || own < 0.3 * above);
      count += offered[id];
      if (cell.is_leaf()) return;
      for (const Node child : {cell.children, cell.children + 1}) {
        self(self, child, own, offered[id] ? own : above);
      }
    };
    walk(walk, 0, squared_size(0), infinity);
  }
};

/// One thread's scratch space.
class CellSearch {
 public:
  CellSearch(const Means& means, const CellWeights& weights) : means_(&means), weights_(&weights) {}

  /// The remoteness of the k-th cell of the last search.
  double kth() const { return kth_; }

  /// The k least remote cells and their ties, in tree order, with their remoteness.
  const Neighbors& find(const double* query, Offset k) {
    if (k == 0) return found_;
    // The last answer is a good guess, and any guess that is large enough gives the same result.
    for (double reach = 1.3 * kth_; collect(query, k, reach) < k;) reach = infinity;
    tighten(k);
    return found_;
  }

 private:
  Offset collect(const double* query, Offset k, double reach) {
    const KdTree& tree = means_->tree();
    const Box at{query, query};
    found_.resize(0);
    Offset tighten_at = 2 * k;
    const auto enter = [&](Node id) {
      const double weight = weights_->weight[id];
      // With a margin, since a centre may round to just outside its box.
      if (weight * tree.space().squared_gap(tree.box(id), at, tree.dims()) > 1.001 * reach)
        return false;
      if (!weights_->offered[id]) return true;
      const double remoteness = weight * means_->squared_distance(means_->of_cell(id), query);
      if (remoteness <= reach) found_.add(id, remoteness);
      if (found_.size() >= tighten_at) {
        reach = tighten(k);
        tighten_at = found_.size() + k;
      }
      return true;
    };
    tree.for_each_leaf(enter, [](Node) {});
    return found_.size();
  }

  double tighten(Offset k) {
    found_.trim(kth_ = kth_smallest(found_.squared, k, scratch_));
    return kth_;
  }

  const Means* means_;
  const CellWeights* weights_;
  Neighbors found_;
  Buffer<double> scratch_;
  double kth_ = 0;
};

}  // namespace lapgraph::detail
