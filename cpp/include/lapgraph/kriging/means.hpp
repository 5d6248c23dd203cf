// Observations at the points of a tree, and their means in each of its cells.
#pragma once

#include "lapgraph/kriging/variogram.hpp"
#include "lapgraph/spatial/kd_tree.hpp"

namespace lapgraph {

/// One entry, or one row of `values`, for each row of a tree.
struct Sites {
  Span<const double> precision;  ///< The inverse of the variance of its noise.
  Span<const double> spread;     ///< Of the observations that it pools: see detail::Source.
  Span<const double> detail;     ///< The square of any height by which it stands out of the model.
  Span<const double> values;
  Offset columns;
};

/// Means are numbered: first the sites, in tree order, then the cells. Immutable.
class Means {
 public:
  struct Mean {
    double precision, spread, detail;
    Node begin, end;
  };

  Means(const KdTree& tree, const Sites& sites)
      : tree_(&tree), sites_(tree.size()), stride_(tree.dims() + sites.columns) {
    require(!tree.space().periodic(), "kriging needs an open space");
    require(sites.precision.size() == sites_ && sites.spread.size() == sites_ &&
                sites.detail.size() == sites_ && sites.values.size() == sites_ * sites.columns,
            "there must be one precision, spread, detail and row of values for each point");
    Offset cells = 1;
    for (Node id = 0; id < cells; ++id) cells += tree.cell(id).is_leaf() ? 0 : 2;
    means_.resize(sites_ + cells);
    rows_.assign(means_.size() * stride_, 0);
    for (Node i = 0; i < sites_; ++i) {
      const Offset row = tree.order()[i];
      require(sites.precision[row] > 0 && sites.precision[row] < infinity,
              "precisions must be positive and finite");
      means_[i] = {sites.precision[row], sites.spread[row], sites.detail[row], i, i + 1};
      tree.copy_point(i, &rows_[i * stride_]);
      std::copy_n(&sites.values[row * sites.columns], sites.columns,
                  &rows_[i * stride_ + tree.dims()]);
    }
    for (auto id = static_cast<Node>(cells - 1); id >= 0; --id) average(id);
  }

  const KdTree& tree() const { return *tree_; }
  Offset cells() const { return means_.size() - sites_; }
  Offset columns() const { return stride_ - tree_->dims(); }
  Offset of_cell(Node id) const { return sites_ + id; }
  const Mean& operator[](Offset i) const { return means_[i]; }
  const double* centre(Offset i) const { return &rows_[i * stride_]; }
  const double* values(Offset i) const { return centre(i) + tree_->dims(); }

  LAPGRAPH_INLINE double squared_distance(Offset i, const double* point) const {
    const double* x = centre(i);
    return sum_over(0, tree_->dims(),
                    [=](Offset k) { return (x[k] - point[k]) * (x[k] - point[k]); });
  }

 private:
  /// Children have higher numbers than their parent.
  void average(Node id) {
    const KdTree::Cell& cell = tree_->cell(id);
    const Offset begin = cell.is_leaf() ? cell.begin : of_cell(cell.children);
    const Offset end = cell.is_leaf() ? cell.end : begin + 2, own = of_cell(id);
    Mean& mean = means_[own] = {0, 0, 0, cell.begin, cell.end};
    for (Offset i = begin; i < end; ++i) mean.precision += means_[i].precision;
    for (Offset i = begin; i < end; ++i) {
      const double share = means_[i].precision / mean.precision;
      for (Offset k = 0; k < stride_; ++k) rows_[own * stride_ + k] += share * centre(i)[k];
    }
    for (Offset i = begin; i < end; ++i) {
      const double share = means_[i].precision / mean.precision;
      mean.spread += share * (means_[i].spread + squared_distance(i, centre(own)));
      mean.detail = std::max(mean.detail, means_[i].detail);
    }
  }

  const KdTree* tree_;
  Offset sites_, stride_;
  Buffer<Mean> means_;
  Buffer<double> rows_;
};

/// Pools the sites that the noise does not let us tell apart: those of the largest cells that have
/// no detail, and in which the surface departs from a plane by about the noise of their mean.
/// A pool has at most `most` sites, unless its spread is below `tiny`. Returns each row's pool.
inline Buffer<Node> pool_sites(const Means& means, const Variogram& variogram, Offset most,
                               double tiny) {
  const KdTree& tree = means.tree();
  Buffer<Node> pool(tree.size());
  Node count = 0;
  const auto stays_apart = [&](Node id) {
    const Means::Mean& mean = means[means.of_cell(id)];
    const bool apart = (mean.end - mean.begin > most && mean.spread > tiny) || mean.detail > 0 ||
                       variogram.within(mean.spread) * mean.precision > 3;
    if (apart && !tree.cell(id).is_leaf()) return true;
    for (Node i = mean.begin; i < mean.end; ++i) pool[tree.order()[i]] = apart ? count++ : count;
    count += !apart;
    return false;
  };
  tree.for_each_leaf(stays_apart, [](Node) {});
  return pool;
}

}  // namespace lapgraph
