// Sums over the cells of a kd-tree, from which a quadratic kernel takes a whole cell at once.
#pragma once

#include "lapgraph/spatial/kd_tree.hpp"

namespace lapgraph {

/// Each point carries `width` numbers. A cell holds their sums times 1, times |z|^2 and times each
/// coordinate of z, where z runs from the cell's low corner to the point. Measured from there, the
/// sums lose no digits to an offset of the data.
class CellMoments {
 public:
  CellMoments() = default;

  /// `data` holds one point after another, in tree order.
  CellMoments(const KdTree& tree, Span<const double> data, Offset width,
              const Execution& execution = {})
      : tree_(&tree), width_(width), per_cell_((tree.dims() + 2) * width) {
    sum_up(0, data, execution);
  }

  bool empty() const { return moments_.empty(); }

  /// Adds the cell's numbers to `sums`, each weighted by 1 - curvature * (distance to query)^2.
  void add(Node id, const double* query, double curvature, double* sums) const {
    const double* moments = &moments_[id * per_cell_];
    for (Offset c = 0; c < width_; ++c) {
      sums[c] += moments[c] - curvature * squares_about(query, id, c);
    }
  }

 private:
  /// The sum over a cell of number c times the squared distance from `origin`.
  double squares_about(const double* origin, Node id, Offset c) const {
    const double* moments = &moments_[id * per_cell_ + c];
    double sum = moments[width_];
    for (int k = 0; k < tree_->dims(); ++k) {
      const double shift = tree_->box(id).low[k] - origin[k];
      sum += shift * (2 * moments[(2 + k) * width_] + shift * moments[0]);
    }
    return sum;
  }

  void sum_up(Node id, Span<const double> data, const Execution& execution) {
    const KdTree::Cell cell = tree_->cell(id);
    moments_.resize(std::max(moments_.size(), (id + 1) * per_cell_));
    std::fill_n(&moments_[id * per_cell_], per_cell_, 0);
    if (cell.is_leaf()) {
      if (id % 64 == 0) execution.poll();
      for (Node i = cell.begin; i < cell.end; ++i) add_point(id, i, &data[i * width_]);
      return;
    }
    for (const Node child : {cell.children, cell.children + 1}) {
      sum_up(child, data, execution);
      add_child(id, child);
    }
  }

  void add_point(Node id, Node point, const double* numbers) {
    double* moments = &moments_[id * per_cell_];
    double squared = 0;
    for (int k = 0; k < tree_->dims(); ++k) {
      const double z = tree_->points().axis(k)[point] - tree_->box(id).low[k];
      squared += z * z;
      for (Offset c = 0; c < width_; ++c) moments[(2 + k) * width_ + c] += z * numbers[c];
    }
    for (Offset c = 0; c < width_; ++c) {
      moments[c] += numbers[c];
      moments[width_ + c] += squared * numbers[c];
    }
  }

  void add_child(Node id, Node child) {
    const double* corner = tree_->box(id).low;
    for (Offset c = 0; c < width_; ++c) {
      double* to = &moments_[id * per_cell_ + c];
      const double* from = &moments_[child * per_cell_ + c];
      to[0] += from[0];
      to[width_] += squares_about(corner, child, c);
      for (int k = 0; k < tree_->dims(); ++k) {
        const double shift = tree_->box(child).low[k] - corner[k];
        to[(2 + k) * width_] += from[(2 + k) * width_] + shift * from[0];
      }
    }
  }

  const KdTree* tree_ = nullptr;
  Offset width_ = 0;
  Offset per_cell_ = 0;
  Buffer<double> moments_;
};

}  // namespace lapgraph
