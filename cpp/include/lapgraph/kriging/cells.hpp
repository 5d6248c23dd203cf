// A binary tree of the sites, down to single ones, in which each cell can stand in for its sites.
#pragma once

#include <array>

#include "lapgraph/spatial/kd_tree.hpp"

namespace lapgraph {

/// A site is a point with a weight, the inverse of its noise variance. It may be the mean of some
/// readings, and then has a spread: their mean squared distance from it. A cell is such a mean too.
/// Sites are numbered in the order of the tree. Immutable, and independent of the rows' order.
class Cells {
 public:
  struct Cell {
    Node begin, end;  ///< Its sites.
    Node middle;      ///< Where its second half begins, which no other cell shares. 0 for a site.

    Node count() const { return end - begin; }
  };

  /// The arrays have an entry for each row of the tree.
  Cells(const KdTree& tree, Span<const double> weight, Span<const double> spread,
        const Execution& execution = {})
      : dims_(tree.dims()),
        order_(tree.size()),
        halves_(tree.size()),
        sites_(Offset{tree.size()} * site_size()),
        cells_(Offset{tree.size()} * cell_size()) {
    require(!tree.space().periodic(), "kriging needs a tree without a periodic box");
    require(weight.size() == size() && spread.size() == size(),
            "there must be one weight and one spread for each site");
    Buffer<Cell> leaves;
    tree.for_each_leaf_of(0, size(),
                          [&](Node, Node begin, Node end) { leaves.push_back({begin, end, 0}); });
    parallel_for(execution, leaves.size(), 256, [&](Offset begin, Offset end, int) {
      for (Offset i = begin; i < end; ++i) {
        std::iota(&order_[leaves[i].begin], order_.data() + leaves[i].end, leaves[i].begin);
        leaves[i] = divide(tree, weight, spread, leaves[i].begin, leaves[i].end);
      }
    });
    const Cell* next = leaves.data();
    const auto above = [&](auto& self, Node id) -> Cell {
      if (tree.cell(id).is_leaf()) return *next++;
      const Cell left = self(self, tree.cell(id).children);
      return join(left, self(self, tree.cell(id).children + 1));
    };
    root_ = above(above, 0);
  }

  Node size() const { return static_cast<Node>(order_.size()); }
  int dims() const { return dims_; }
  /// The row of each site.
  Span<const Node> order() const { return order_; }

  Cell root() const { return root_; }
  std::array<Cell, 2> halves(Cell cell) const {
    const auto [left, right] = halves_[cell.middle];
    return {Cell{cell.begin, cell.middle, left}, Cell{cell.middle, cell.end, right}};
  }

  double weight(Cell cell) const { return record(cell)[0]; }
  double spread(Cell cell) const { return record(cell)[1]; }
  const double* centre(Cell cell) const { return record(cell) + 2; }
  Box box(Cell cell) const {
    const double* x = centre(cell);
    return cell.middle ? Box{x + dims_, x + 2 * dims_} : Box{x, x};
  }
  /// The squared diagonal of its box: 0 if it is one place.
  double size(Cell cell) const { return cell.middle ? record(cell)[cell_size() - 1] : 0; }

  /// The number of a cell among all 2 n, for tables such as that of means().
  Offset index(Cell cell) const { return cell.middle ? Offset{size()} + cell.middle : cell.begin; }

  /// The weighted means of `columns` values for each row, in each cell.
  Buffer<double> means(Span<const double> values, Offset columns) const {
    require(columns >= 1 && values.size() == size() * columns,
            "there must be one row of values for each site");
    Buffer<double> table(2 * values.size());
    const auto fill = [&](auto& self, Cell cell) -> const double* {
      double* mean = &table[index(cell) * columns];
      if (!cell.middle)
        return std::copy_n(&values[order_[cell.begin] * columns], columns, mean) - columns;
      const auto [left, right] = halves(cell);
      const double *a = self(self, left), *b = self(self, right);
      const double share = weight(right) / weight(cell);
      for (Offset c = 0; c < columns; ++c) mean[c] = a[c] + share * (b[c] - a[c]);
      return mean;
    };
    fill(fill, root_);
    return table;
  }

 private:
  // A record is the weight, the spread and the centre; for a cell also its box and its size.
  Offset site_size() const { return 2 + dims_; }
  Offset cell_size() const { return 3 + 3 * Offset{dims_}; }
  const double* record(Cell cell) const {
    return cell.middle ? &cells_[cell.middle * cell_size()] : &sites_[cell.begin * site_size()];
  }

  /// Goes on halving a leaf of the tree. Until they are single, order_ holds the tree's points.
  Cell divide(const KdTree& tree, Span<const double> weight, Span<const double> spread, Node begin,
              Node end) {
    Node* points = &order_[begin];
    const Node count = end - begin;
    if (count == 1) {
      double* site = &sites_[begin * site_size()];
      tree.copy_point(*points, site + 2);
      *points = tree.order()[*points];
      site[0] = weight[*points], site[1] = spread[*points];
      require(site[0] > 0 && site[0] < 1e200 && site[1] >= 0 && site[1] < infinity,
              "weights must be positive, spreads not negative, and both finite");
      return {begin, end, 0};
    }
    const double* widest = nullptr;
    double width = 0, pivot = 0;
    for (int k = 0; k < dims_ && count > 2; ++k) {
      const double* x = tree.points().axis(k);
      double low = x[points[0]], high = low;
      for (Node i = 1; i < count; ++i) {
        low = std::min(low, x[points[i]]), high = std::max(high, x[points[i]]);
      }
      if (high - low > width) widest = x, width = high - low, pivot = low + width / 2;
    }
    Node left = 0, right = 0, moved[leaf_size];
    for (Node i = 0; widest && i < count; ++i) {
      const Node point = points[left] = moved[right] = points[i];
      left += widest[point] < pivot, right += widest[point] >= pivot;
    }
    std::copy_n(moved, right, points + left);
    const Node middle = begin + (left ? left : count / 2);
    const Cell first = divide(tree, weight, spread, begin, middle);
    return join(first, divide(tree, weight, spread, middle, end));
  }

  Cell join(Cell left, Cell right) {
    halves_[right.begin] = {left.middle, right.middle};
    double* out = &cells_[right.begin * cell_size()];
    double *mean = out + 2, *low = mean + dims_, *high = low + dims_, apart = 0, diagonal = 0;
    const double total = weight(left) + weight(right), share = weight(right) / total;
    const double *from = centre(left), *to = centre(right);
    const Box a = box(left), b = box(right);
    for (int k = 0; k < dims_; ++k) {
      const double step = to[k] - from[k];
      mean[k] = from[k] + share * step;
      low[k] = std::min(a.low[k], b.low[k]), high[k] = std::max(a.high[k], b.high[k]);
      apart += step * step, diagonal += (high[k] - low[k]) * (high[k] - low[k]);
    }
    out[0] = total;
    out[1] = (1 - share) * (spread(left) + share * apart) + share * spread(right);
    out[cell_size() - 1] = diagonal;
    return {left.begin, right.end, right.begin};
  }

  int dims_;
  Buffer<Node> order_;
  Buffer<std::array<Node, 2>> halves_;
  Buffer<double> sites_, cells_;
  Cell root_{};
};

}  // namespace lapgraph
