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

  /// Of the means which(i), for i in [begin, end). Writes the first `width` numbers of its row.
  template <class Which>
  Mean average(Node begin, Node end, Which which, double* row, Offset width) const {
    Mean mean{0, 0, 0, begin, end};
    std::fill_n(row, width, 0);
    for (Node i = begin; i < end; ++i) mean.precision += means_[which(i)].precision;
    for (Node i = begin; i < end; ++i) {
      const double share = means_[which(i)].precision / mean.precision;
      for (Offset k = 0; k < width; ++k) row[k] += share * centre(which(i))[k];
    }
    for (Node i = begin; i < end; ++i) {
      const Mean& part = means_[which(i)];
      mean.spread +=
          part.precision / mean.precision * (part.spread + squared_distance(which(i), row));
      mean.detail = std::max(mean.detail, part.detail);
    }
    return mean;
  }

 private:
  /// Children have higher numbers than their parent.
  void average(Node id) {
    const KdTree::Cell& cell = tree_->cell(id);
    const Offset first = cell.is_leaf() ? cell.begin : of_cell(cell.children), own = of_cell(id);
    const auto part = [=](Node i) { return first + i; };
    const Node parts = cell.is_leaf() ? cell.end - cell.begin : 2;
    means_[own] = average(0, parts, part, &rows_[own * stride_], stride_);
    means_[own].begin = cell.begin, means_[own].end = cell.end;
  }

  const KdTree* tree_;
  Offset sites_, stride_;
  Buffer<Mean> means_;
  Buffer<double> rows_;
};

}  // namespace lapgraph
