// Pooling the sites that the noise does not let us tell apart.
#pragma once

#include <numeric>

#include "lapgraph/kriging/means.hpp"

namespace lapgraph {

/// What a pool may be like. None holds a site that has detail.
struct PoolLimits {
  double blur;  ///< The surface's variance about a plane in it, over the noise of its mean.
  Offset most;  ///< Its sites,
  double tiny;  ///< unless its spread is below this.
};

/// Each row's pool. The pools are the largest cells within the limits, and halves of the leaves.
inline Buffer<Node> pool_sites(const Means& means, const Variogram& variogram, PoolLimits limits) {
  const KdTree& tree = means.tree();
  Buffer<Node> pool(tree.size()), sites(tree.size());
  std::iota(sites.begin(), sites.end(), 0);
  Buffer<double> centre(tree.dims());
  Node count = 0;

  const auto blur = [&](const Means::Mean& mean) {
    return variogram.within(mean.spread) * mean.precision / limits.blur;
  };
  const auto join = [&](const Means::Mean& mean) {
    if (mean.end - mean.begin > 1 &&
        ((mean.end - mean.begin > limits.most && mean.spread > limits.tiny) || mean.detail > 0 ||
         blur(mean) > 1)) {
      return false;
    }
    for (Node i = mean.begin; i < mean.end; ++i) pool[tree.order()[sites[i]]] = count;
    return ++count, true;
  };
  const auto halve = [&](auto& self, const Means::Mean& mean) -> void {
    Node *begin = &sites[mean.begin], *end = begin + (mean.end - mean.begin);
    // In the plane, halving leaves at least an eighth of the blur: not even pairs would do.
    if (8 * blur(mean) > std::pow(end - begin, 3)) {
      for (Node i = mean.begin; i < mean.end; ++i) join({0, 0, 0, i, i + 1});
      return;
    }
    std::pair widest{-1.0, 0};
    for (int axis = 0; axis < tree.dims(); ++axis) {
      const double* x = tree.points().axis(axis);
      const auto ends =
          std::minmax_element(begin, end, [=](Node a, Node b) { return x[a] < x[b]; });
      widest = std::max(widest, {x[*ends.second] - x[*ends.first], axis});
    }
    const double* x = tree.points().axis(widest.second);
    std::sort(begin, end, [=](Node a, Node b) { return std::pair{x[a], a} < std::pair{x[b], b}; });
    const Node cuts[] = {mean.begin, mean.begin + (mean.end - mean.begin) / 2, mean.end};
    for (const int side : {0, 1}) {
      const Means::Mean half = means.average(
          cuts[side], cuts[side + 1], [&](Node i) { return sites[i]; }, centre.data(), tree.dims());
      if (!join(half)) self(self, half);
    }
  };
  const auto of_cell = [&](Node id) { return means[means.of_cell(id)]; };
  tree.for_each_leaf([&](Node id) { return !join(of_cell(id)); },
                     [&](Node id) { halve(halve, of_cell(id)); });
  return pool;
}

}  // namespace lapgraph
