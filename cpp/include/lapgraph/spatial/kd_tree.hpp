// A kd-tree that keeps its own copy of the points, in the order of its leaves.
#pragma once

#include "lapgraph/core/graph.hpp"
#include "lapgraph/spatial/splitter.hpp"

namespace lapgraph {

/// Points are numbered in tree order, like the nodes of the graphs built on them; order() and
/// rank() translate to and from the caller's rows. Immutable, so threads may share it.
class KdTree {
 public:
  struct Cell {
    Node begin, end;  ///< Its points.
    Node children;    ///< The first of two adjacent cells, or 0 for a leaf.
    int depth;

    bool is_leaf() const { return children == 0; }
  };
  /// No path from the root is longer.
  static constexpr int max_depth = 128;
  /// This many coordinates may be read past the last point of each axis.
  static constexpr Offset padding = 32;

  template <class Scalar>
  explicit KdTree(Points<Scalar> points, Space space = {}, const Execution& execution = {})
      : space_(std::move(space)), dims_(points.dims) {
    require(points.size >= 1 && points.size <= max_nodes, "a tree holds 1 to 2,000,000,000 points");
    require(dims_ >= 1, "points need at least one coordinate");
    require(!space_.periodic() || space_.period.size() == static_cast<std::size_t>(dims_),
            "a periodic box needs one length for each axis");
    for (const double length : space_.period) require(length > 0, "periods must be positive");
    load(points, execution);
    grow(execution);
  }

  Node size() const { return static_cast<Node>(order_.size()); }
  int dims() const { return dims_; }
  const Space& space() const { return space_; }
  Columns points() const { return {coordinates_.data(), stride_, size(), dims_}; }
  void copy_point(Node point, double* out) const {
    for (int k = 0; k < dims_; ++k) out[k] = coordinates_[k * stride_ + point];
  }

  /// The squared straight-line distance between two points, to the same bits as a search gives.
  double squared_distance(Node a, Node b) const {
    double sum = 0;
    const double* x = coordinates_.data();
    for (int k = 0; k < dims_; ++k, x += stride_) {
      const double step = space_.step(x[a], x[b], k);
      sum += step * step;
    }
    return sum;
  }

  /// A second copy of the points, one after another, made on first use. In many dimensions it saves
  /// a cache miss for each coordinate of a point.
  const double* rows() const {
    const auto copy = [&] {
      Buffer<double> all(Offset{size()} * dims_);
      for (Node i = 0; i < size(); ++i) copy_point(i, &all[Offset{i} * dims_]);
      return all;
    };
    return rows_.get(copy).data();
  }

  /// The squared distances from a query to some points, by rows(). The space must not be periodic.
  void measure(const double* query, Span<const Node> some, double* out) const {
    const auto in_step = [&](Offset first, auto width) {  // since each sum waits for its last term
      constexpr int count = decltype(width)::value;
      double sums[count] = {};
      const double* x[count];
      for (int p = 0; p < count; ++p) x[p] = rows() + Offset{some[first + p]} * dims_;
      for (int k = 0; k < dims_; ++k) {
        for (int p = 0; p < count; ++p) sums[p] += (x[p][k] - query[k]) * (x[p][k] - query[k]);
      }
      std::copy_n(sums, count, out + first);
    };
    Offset first = 0;
    for (; first + 4 <= some.size(); first += 4) in_step(first, std::integral_constant<int, 4>{});
    for (; first < some.size(); ++first) in_step(first, std::integral_constant<int, 1>{});
  }

  /// Calls body(squared), where squared(a, b) is squared_distance(a, b), unrolled if it can be.
  template <class Body>
  auto with_distance(Body&& body) const {
    if (!space_.periodic() && dims_ >= 16) {
      return body([this, all = rows()](Node a, Node b) {
        double squared;
        measure(all + Offset{a} * dims_, {&b, 1}, &squared);
        return squared;
      });
    }
    const auto along = [this](int k) {
      return [x = points().axis(k)](Node a, Node b) { return (x[b] - x[a]) * (x[b] - x[a]); };
    };
    if (!space_.periodic() && dims_ == 2) {
      return body([x = along(0), y = along(1)](Node a, Node b) { return x(a, b) + y(a, b); });
    }
    if (!space_.periodic() && dims_ == 3) {
      return body([x = along(0), y = along(1), z = along(2)](Node a, Node b) {
        return x(a, b) + y(a, b) + z(a, b);
      });
    }
    return body([this](Node a, Node b) { return squared_distance(a, b); });
  }

  /// The row of each point.
  Span<const Node> order() const { return order_; }
  /// The point of each row.
  Span<const Node> rank() const {
    return rank_.get([&] { return inverse_permutation(order_); });
  }

  /// The root is cell 0.
  const Cell& cell(Node id) const { return cells_.list[id]; }
  Box box(Node id) const {
    const double* low = cells_.corners.data() + Offset{2} * dims_ * id;
    return {low, low + dims_};
  }

  /// Calls visit(id) in tree order for each leaf that passes enter(id), as all above it must.
  template <class Enter, class Visit>
  void for_each_leaf(Enter&& enter, Visit&& visit) const {
    Node pending[max_depth] = {0};
    for (int count = 1; count > 0;) {
      const Node id = pending[--count];
      if (!enter(id)) continue;
      if (cell(id).is_leaf()) {
        visit(id);
      } else {
        pending[count++] = cell(id).children + 1;
        pending[count++] = cell(id).children;
      }
    }
  }

  /// Calls visit(id, first, last) for each leaf's share of the points [begin, end).
  template <class Visit>
  void for_each_leaf_of(Offset begin, Offset end, Visit&& visit) const {
    for_each_leaf([&](Node id) { return cell(id).begin < end && begin < cell(id).end; },
                  [&](Node id) {
                    visit(id, std::max(cell(id).begin, static_cast<Node>(begin)),
                          std::min(cell(id).end, static_cast<Node>(end)));
                  });
  }

 private:
  struct Cells {
    Buffer<Cell> list;
    Buffer<double> corners;
  };

  template <class Scalar>
  void load(Points<Scalar> points, const Execution& execution) {
    stride_ = points.size + padding;
    coordinates_.resize(stride_ * dims_);
    order_.resize(points.size);
    const auto copy = [&](Offset begin, Offset end) {
      Largest longest;
      for (Offset i = begin; i < end; ++i) {
        double squared = 0;
        for (int k = 0; k < dims_; ++k) {
          const double value = points(i, k);
          require(std::abs(value) <= max_coordinate, "coordinates must be finite and below 1e150");
          const double wrapped = coordinates_[k * stride_ + i] = space_.wrap(value, k);
          squared += std::max(value * value, wrapped * wrapped);
        }
        longest += Largest{squared};
        order_[i] = static_cast<Node>(i);
      }
      return longest;
    };
    const Largest longest =
        parallel_sum(execution, points.size, ceil_div(light_block, dims_), copy);
    space_.magnitude = std::max(space_.magnitude, std::sqrt(longest.value));
    for (int k = 0; k < dims_; ++k) std::fill_n(&coordinates_[k * stride_ + size()], padding, 0);
  }

  /// In each round, every open cell is one task: a large cell is split once, and a small one, which
  /// fits in a core's cache, all the way down.
  void grow(const Execution& execution) {
    const Offset cached = 32768 / dims_;
    PerWorker<detail::Splitter> splitters(execution, coordinates_.data(), stride_, dims_,
                                          order_.data());
    add_cell(cells_, {0, size(), 0, 0});
    for (Buffer<Node> open(1, 0); !open.empty();) {
      std::vector<Cells> branches(static_cast<std::size_t>(open.size()));
      const auto is_large = [&](Node id) {
        return cell(id).end - cell(id).begin > std::max<Offset>(cached, leaf_size);
      };
      parallel_for(execution, open.size(), 1, [&](Offset task, Offset, int worker) {
        Cells branch;
        add_cell(branch, cell(open[task]));
        divide(branch, 0, splitters[worker], !is_large(open[task]));
        branches[static_cast<std::size_t>(task)] = std::move(branch);
      });
      Buffer<Node> next;
      for (Offset task = 0; task < open.size(); ++task) {
        graft(branches[static_cast<std::size_t>(task)], open[task]);
        if (!is_large(open[task])) continue;
        next.push_back(cell(open[task]).children);
        next.push_back(cell(open[task]).children + 1);
      }
      open = std::move(next);
    }
  }

  void add_cell(Cells& cells, Cell added) const {
    cells.list.push_back(added);
    cells.corners.resize(cells.list.size() * 2 * dims_);
  }

  void divide(Cells& cells, Node id, detail::Splitter& splitter, bool to_leaves) const {
    const Cell parent = cells.list[id];
    double* low = cells.corners.data() + Offset{2} * dims_ * id;
    const Node middle = splitter.split(parent.begin, parent.end, parent.depth, low, low + dims_);
    if (middle == parent.end) return;
    const Node children = cells.list[id].children = static_cast<Node>(cells.list.size());
    add_cell(cells, {parent.begin, middle, 0, parent.depth + 1});
    add_cell(cells, {middle, parent.end, 0, parent.depth + 1});
    if (!to_leaves) return;
    divide(cells, children, splitter, true);
    divide(cells, children + 1, splitter, true);
  }

  /// Puts a branch's root in place of cell `id`, and appends the rest of it.
  void graft(Cells& branch, Node id) {
    const auto shift = static_cast<Node>(cells_.list.size() - 1);
    for (Cell& moved : branch.list) moved.children += moved.is_leaf() ? 0 : shift;
    const Offset per_cell = 2 * dims_;
    cells_.list[id] = branch.list[0];
    std::copy_n(branch.corners.data(), per_cell, cells_.corners.data() + per_cell * id);
    cells_.list.append({branch.list.data() + 1, branch.list.size() - 1});
    cells_.corners.append({branch.corners.data() + per_cell, branch.corners.size() - per_cell});
  }

  Space space_;
  int dims_;
  Offset stride_ = 0;
  Buffer<double> coordinates_;
  Buffer<Node> order_;
  Cells cells_;
  Lazy<Buffer<Node>> rank_;
  Lazy<Buffer<double>> rows_;
};

}  // namespace lapgraph
