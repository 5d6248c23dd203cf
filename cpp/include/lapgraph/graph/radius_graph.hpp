// The graph that joins the points within a radius of each other.
#pragma once

#include "lapgraph/graph/edge_budget.hpp"
#include "lapgraph/graph/kernels.hpp"
#include "lapgraph/spatial/within.hpp"

namespace lapgraph {

/// Which pairs a radius graph joins, and with what weight.
class RadiusRule {
 public:
  RadiusRule(const Space& space, double radius, Kernel kernel)
      : space_(&space), radius_(radius), kernel_(kernel), reach_(space.squared_reach(radius)) {
    require(radius == 0 || radius >= 1 / max_coordinate, "radius must be 0, or at least 1e-150");
    // This kernel vanishes on the boundary, where rounding would leave edges of weight 1e-16.
    if (kernel == Kernel::epanechnikov) {
      reach_ = space.squared_reach(radius - 2 * space.slack(std::min(radius, max_coordinate)));
    }
  }

  double squared_reach() const { return reach_; }
  bool weighted() const { return kernel_ != Kernel::boxcar; }

  /// For a pair within reach, given their squared straight-line distance.
  double weight(double squared) const {
    const double t = squared == 0 ? 0 : space_->distance(squared) / radius_;
    return std::max(kernel_weight(kernel_, t * t), std::numeric_limits<double>::epsilon());
  }

 private:
  const Space* space_;
  double radius_;
  Kernel kernel_;
  double reach_;
};

struct RadiusOptions {
  Kernel kernel = Kernel::boxcar;
  double max_edges = infinity;  ///< A larger graph is refused with TooManyEdges.
};

inline Graph radius_graph(const KdTree& tree, double radius, RadiusOptions options = {},
                          const Execution& execution = {}) {
  const RadiusRule rule(tree.space(), radius, options.kernel);
  const double reach = rule.squared_reach();
  struct Scratch {
    explicit Scratch(const KdTree& searched) : vicinity(searched), point(searched.dims()) {}
    Vicinity vicinity;
    Buffer<double> point;
    Neighbors found;
  };
  PerWorker<Scratch> scratch(execution, tree);

  const RowBudget budget =
      detail::edge_budget(tree.size(), options.max_edges, execution, [&](Node i) {
        double* point = scratch[0].point.data();
        tree.copy_point(i, point);
        find_within(tree, {point, point}, reach, scratch[0].found);
        return scratch[0].found.size() - 1;
      });

  const auto write = [&](Offset begin, Offset end, Rows<>& out, int worker) {
    Scratch& own = scratch[worker];
    Vicinity& near = own.vicinity;
    tree.for_each_leaf_of(begin, end, [&](Node leaf, Node first, Node last) {
      if (worker == 0) execution.poll();
      near.gather(tree.box(leaf), reach);
      Offset self =
          std::lower_bound(near.points(), near.points() + near.size(), first) - near.points();
      for (Node i = first; i < last; ++i, ++self) {
        tree.copy_point(i, own.point.data());
        double* squared = near.measure(own.point.data());
        squared[self] = infinity;  // by index, so that repeated points are joined
        if (rule.weighted()) {
          near.select_measured(reach, own.found);
          out.columns.append(own.found.points);
          for (const double distance : own.found.squared)
            out.values.push_back(rule.weight(distance));
        } else {
          Node* row = out.columns.spare(near.size() + scan_width);
          out.columns.resize(out.columns.size() +
                             select(squared, near.size(), reach, near.points(), row));
        }
        out.end_row();
      }
    });
  };
  const Offset block = rows_per_block(tree.size(), budget.expected * std::max(1, tree.dims() / 4));
  return Graph(write_rows(tree.size(), block, budget, execution, write), Buffer<Node>(tree.order()),
               execution);
}

}  // namespace lapgraph
