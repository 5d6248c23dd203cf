// Finding the points within a radius. Each class here is one thread's scratch space: it allocates
// only while its buffers are still growing.
#pragma once

#include "lapgraph/spatial/kd_tree.hpp"

namespace lapgraph {

/// Points of a tree, each with its squared straight-line distance from a query.
struct Neighbors {
  Buffer<Node> points;
  Buffer<double> squared;

  Offset size() const { return points.size(); }
  void resize(Offset size) {
    points.resize(size);
    squared.resize(size);
  }

  void add(Node point, double squared_distance) {
    points.push_back(point);
    squared.push_back(squared_distance);
  }

  /// Appends the points of a leaf that are within reach of a box.
  void add_leaf(const KdTree& tree, Node id, Box box, double squared_reach) {
    const KdTree::Cell leaf = tree.cell(id);
    double gaps[leaf_size];
    squared_gaps(tree.space(), tree.points().slice(leaf.begin, leaf.end), box, gaps);
    Node* added = points.spare(leaf_size + scan_width);
    const Offset count = select(gaps, leaf.end - leaf.begin, squared_reach, leaf.begin, added);
    double* distances = squared.spare(count);
    for (Offset i = 0; i < count; ++i) distances[i] = gaps[added[i] - leaf.begin];
    resize(size() + count);
  }

  /// Drops the points beyond a reach.
  void trim(double squared_reach) {
    Offset kept = 0;
    for (Offset i = 0; i < size(); ++i) {
      const double distance = squared[i];
      points[kept] = points[i];
      squared[kept] = distance;
      kept += distance <= squared_reach;
    }
    resize(kept);
  }
};

/// Finds, in ascending order, the points within reach of a box; see Space::squared_reach. A single
/// query is the box {query, query}, with coordinates already wrapped. Gives up, returning false,
/// once it has found more than `most`.
inline bool find_within(const KdTree& tree, Box box, double squared_reach, Neighbors& found,
                        Offset most = max_nodes) {
  found.resize(0);
  tree.for_each_leaf(
      [&](Node id) {
        return found.size() <= most &&
               tree.space().squared_gap(tree.box(id), box, tree.dims()) <= squared_reach;
      },
      [&](Node id) { found.add_leaf(tree, id, box, squared_reach); });
  return found.size() <= most;
}

/// The points near a box, copied side by side. Queries inside the box then skip the tree and scan
/// this one run at full vector speed, which is why graphs are built a leaf at a time.
class Vicinity {
 public:
  explicit Vicinity(const KdTree& tree) : tree_(&tree) {}

  /// Returns false, and is not to be used, if more than `most` points are within reach.
  bool gather(Box box, double squared_reach, Offset most = max_nodes) {
    if (!find_within(*tree_, box, squared_reach, near_, most)) return false;
    stride_ = round_up(size(), scan_width);
    coordinates_.resize(stride_ * tree_->dims());
    for (int k = 0; k < tree_->dims(); ++k) {
      const double* from = tree_->points().axis(k);
      double* to = coordinates_.data() + k * stride_;
      for (Offset i = 0; i < size(); ++i) to[i] = from[near_.points[i]];
      std::fill(to + size(), to + stride_, 0);
    }
    std::fill_n(near_.points.spare(scan_width), scan_width, 0);
    near_.squared.spare(scan_width);
    return true;
  }

  Offset size() const { return near_.size(); }
  /// In ascending order.
  const Node* points() const { return near_.points.data(); }

  /// The squared distance from the query to each of points(), valid until the next call.
  double* measure(const double* query) {
    const Columns run{coordinates_.data(), stride_, size(), tree_->dims()};
    squared_gaps(tree_->space(), run, {query, query}, near_.squared.data());
    return near_.squared.data();
  }

  /// Lists those of points() that measure() put within reach.
  void select_measured(double squared_reach, Neighbors& found) const {
    found.resize(size() + scan_width);
    Node* chosen = found.points.data();
    found.resize(select(near_.squared.data(), size(), squared_reach, Node{0}, chosen));
    for (Offset i = 0; i < found.size(); ++i) {
      found.squared[i] = near_.squared[chosen[i]];
      chosen[i] = near_.points[chosen[i]];
    }
  }

 private:
  const KdTree* tree_;
  Neighbors near_;
  Buffer<double> coordinates_;
  Offset stride_ = 0;
};

}  // namespace lapgraph
