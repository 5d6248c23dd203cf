// Finding clumps: groups of points that are tiny beside their distance to all the others.
#pragma once

#include "lapgraph/spatial/within.hpp"

namespace lapgraph {

struct ClumpOptions {
  double isolation;  ///< No other point is within this many radii of a clump's centre.
  double smallness;  ///< A clump that fills no cell is sought up to this part of its leaf.
  double widest;     ///< The largest radius, as a straight-line distance.
  Offset largest;    ///< The most points.
};

/// For each point in tree order, the centre of its clump: itself if it is in none. At a centre,
/// also the clump's radius, and the distance to the nearest other point seen.
struct Clumps {
  Buffer<Node> centre;
  Buffer<double> radius, gap;
};

namespace detail {

/// However the tree cuts a clump, each piece either shares a leaf with other points or fills a cell
/// that is far smaller than its parent. Only those two places are searched, and within a hair of
/// their boxes, so this costs a small part of a search for neighbours.
class ClumpSearch {
 public:
  ClumpSearch(const KdTree& tree, ClumpOptions options)
      : tree_(tree), options_(options), vicinity_(tree), point_(tree.dims()) {
    clumps_ = {Buffer<Node>(tree.size()), Buffer<double>(tree.size(), 0),
               Buffer<double>(tree.size(), 0)};
    std::iota(clumps_.centre.begin(), clumps_.centre.end(), 0);
  }

  Clumps run(const Execution& execution) && {
    visit(0, 0, execution);
    return std::move(clumps_);
  }

 private:
  void visit(Node id, double around, const Execution& execution) {
    const KdTree::Cell cell = tree_.cell(id);
    const Box box = tree_.box(id);
    const double across = std::sqrt(
        sum_over(0, tree_.dims(), [&](Offset k) { return square(box.high[k] - box.low[k]); }));
    // Tiny cells of several points are rare, so they are worth a wider search.
    const double ratio = across > 0 ? options_.isolation : options_.smallness;
    if (across * ratio < around) search(box, around, ratio, cell.begin, cell.begin + 1);
    if (cell.is_leaf()) return search(box, across, options_.smallness, cell.begin, cell.end);
    execution.poll();
    visit(cell.children, across, execution);
    visit(cell.children + 1, across, execution);
  }

  /// Tries each of the points [first, last) of a box as a centre.
  void search(Box box, double across, double ratio, Node first, Node last) {
    while (first < last && is_taken(first)) ++first;
    if (first == last) return;
    const double reach = square(std::min(across / ratio, options_.widest));
    vicinity_.gather(box, reach);
    for (Node i = first; i < last; ++i) {
      if (is_taken(i)) continue;
      tree_.copy_point(i, point_.data());
      const Span<const double> squared(vicinity_.measure(point_.data()), vicinity_.size());
      Offset close = 0;
      for (const double each : squared) close += each <= reach;
      if (close > 1) try_centre(i, squared, reach, square(across));
    }
  }

  /// Takes the largest ball around the point that has an empty shell around it.
  void try_centre(Node centre, Span<const double> squared, double reach, double beyond) {
    sorted_.clear();
    for (const double each : squared) {
      if (each <= reach) sorted_.push_back(each);
      if (each > reach) beyond = std::min(beyond, each);
    }
    std::sort(sorted_.begin(), sorted_.end());
    sorted_.push_back(beyond);
    for (Offset size = std::min(sorted_.size() - 1, options_.largest); size > 1; --size) {
      const double shell = square(options_.isolation) * sorted_[size - 1];
      if (sorted_[size] <= shell) continue;
      if (!find_within(tree_, {point_.data(), point_.data()}, shell, found_, size)) continue;
      for (const Node member : found_.points) {
        clumps_.centre[member] = centre;
        clumps_.gap[member] = clumps_.radius[member] = 0;
      }
      clumps_.radius[centre] = std::sqrt(sorted_[size - 1]);
      clumps_.gap[centre] = std::sqrt(sorted_[size]);
      return;
    }
  }

  bool is_taken(Node i) const { return clumps_.centre[i] != i || clumps_.gap[i] > 0; }
  static double square(double x) { return x * x; }

  const KdTree& tree_;
  ClumpOptions options_;
  Vicinity vicinity_;
  Neighbors found_;
  Buffer<double> point_, sorted_;
  Clumps clumps_;
};

}  // namespace detail

/// The result depends on the set of points, and not on the order of the rows.
inline Clumps find_clumps(const KdTree& tree, ClumpOptions options,
                          const Execution& execution = {}) {
  require(options.isolation > 3 && options.smallness > 1 && options.widest >= 0,
          "clumps must be isolated and small, or they could overlap");
  return detail::ClumpSearch(tree, options).run(execution);
}

}  // namespace lapgraph
