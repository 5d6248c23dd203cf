// Overlapping boxes that cover all space, and the smooth weights that blend them.
#pragma once

#include "lapgraph/kriging/cells.hpp"

namespace lapgraph::detail {

/// The boxes are the leaves of a tree, and depend on the sites alone. Across each face a box's
/// weight falls from 1 to 0, within a margin on either side that is in proportion to its width.
class Boxes {
 public:
  /// In up to three dimensions, space is halved until a box and its margins hold at most `most`
  /// sites, so that boxes are small among the data and large in a gap. In more, that would give
  /// too many empty boxes, and they follow the cells.
  Boxes(const Cells& cells, Offset most) : dims_(cells.dims()) {
    Buffer<double> box(2 * dims_), faces(2 * dims_);
    const Box all = cells.box(cells.root());
    const bool by_halves = dims_ <= 3 && cells.size() > most;
    for (int k = 0; k < dims_; ++k) {
      // Room for boxes to widen beyond the data.
      const double padding = by_halves * 2.3 * (all.high[k] - all.low[k]);
      box[k] = all.low[k] - padding, box[dims_ + k] = all.high[k] + padding;
      faces[k] = -infinity, faces[dims_ + k] = infinity;
    }
    splits_.push_back({});
    grow(cells, by_halves, most, 0, cells.root(), box.data(), faces.data());
  }

  int dims() const { return dims_; }
  Offset size() const { return leaves_.size() / (5 * dims_); }
  /// Without its margins. An outer box also serves all that lies beyond it.
  Box box(Offset b) const { return {&leaves_[5 * dims_ * b], &leaves_[5 * dims_ * b + dims_]}; }

  /// Its longest side, which is never 0.
  double width(Offset b) const {
    double longest = 1e-150;
    for (int k = 0; k < dims_; ++k) longest = std::max(longest, box(b).high[k] - box(b).low[k]);
    return longest;
  }
  /// From its centre to the end of its margin, along an axis.
  double reach(Offset b, int axis) const {
    return (box(b).high[axis] - box(b).low[axis] + 1 / leaves_[5 * dims_ * b + 4 * dims_ + axis]) /
           2;
  }

  double weight(Offset b, const double* x) const {
    const double *low = box(b).high + dims_, *high = low + dims_, *slope = high + dims_;
    double product = 1;
    for (int k = 0; k < dims_; ++k) {
      const double depth = std::min(x[k] - low[k], high[k] - x[k]);
      const double t = std::min(std::max(0.5 + slope[k] * depth, 0.0), 1.0);
      product *= t * t * (3 - 2 * t);
    }
    return product;
  }

  /// Sorts `rows` into compact groups of at most `most`, and returns where each group ends.
  Buffer<Offset> group(const double* points, Span<Node> rows, Offset most) const {
    Buffer<Offset> ends;
    Buffer<Node> spare(rows.size());
    const auto divide = [&](auto& self, Offset id, Offset begin, Offset end) -> void {
      const Split& split = splits_[id];
      if (split.axis < 0 || end - begin <= most) {
        while (begin < end) ends.push_back(begin = std::min(begin + most, end));
        return;
      }
      Offset left = begin, right = 0;
      for (Offset i = begin; i < end; ++i) {
        const Node row = rows[left] = spare[right] = rows[i];
        const bool below = points[Offset{row} * dims_ + split.axis] < split.face;
        left += below, right += !below;
      }
      std::copy_n(spare.data(), right, rows.data() + left);
      self(self, split.next, begin, left), self(self, split.next + 1, left, end);
    };
    divide(divide, 0, 0, rows.size());
    return ends;
  }

  /// Calls visit(box, its rows), in a fixed order, for each box that may weigh on some of the rows.
  template <class Visit>
  void route(const double* points, Span<const Node> rows, Visit visit) const {
    Buffer<Node> stack(rows);
    const auto descend = [&](auto& self, Offset id, Offset begin, Offset count) -> void {
      const Split& split = splits_[id];
      if (count == 0) return;
      if (split.axis < 0) return visit(split.next, Span<Node>(&stack[begin], count));
      const Offset top = begin + count;
      stack.resize(top + count);
      Node *upper = &stack[begin], *lower = &stack[top];
      Offset below = 0, above = 0;
      for (Offset i = 0; i < count; ++i) {
        const Node row = lower[below] = upper[above] = upper[i];
        const double x = points[Offset{row} * dims_ + split.axis];
        // A margin may round to nothing, and a point on the face must still have a box.
        below += x <= split.lower_reach, above += x >= split.upper_reach;
      }
      self(self, split.next, top, below), self(self, split.next + 1, begin, above);
    };
    descend(descend, 0, 0, rows.size());
  }

 private:
  struct Split {
    int axis = -1;    // For a leaf.
    Offset next = 0;  // The first of two children, or a leaf's box.
    double face = 0;
    double lower_reach = 0, upper_reach = 0;  // How far each side's margins extend across it.
  };

  /// The margin, in widths of a box, with which a point lies in about two boxes.
  static double margin(int bounded_axes) {
    return (std::pow(2.0, 1.0 / std::max(bounded_axes, 2)) - 1) / 2;
  }

  /// Whether more than `most` distinct places lie in a box and its margins.
  bool is_crowded(const Cells& cells, const double* box, Offset most) const {
    static const double share = margin(2);
    const auto exceeds = [&](auto& self, Cells::Cell cell) -> bool {
      const Box bounds = cells.box(cell);
      for (int k = 0; k < dims_; ++k) {
        const double reach = share * (box[dims_ + k] - box[k]);
        if (bounds.high[k] < box[k] - reach || bounds.low[k] > box[dims_ + k] + reach) return false;
      }
      if (cells.size(cell) == 0) return --most < 0;
      const auto [left, right] = cells.halves(cell);
      return self(self, left) || self(self, right);
    };
    return exceeds(exceeds, cells.root());
  }

  /// `faces` is `box` with its outer faces at infinity.
  void grow(const Cells& cells, bool by_halves, Offset most, Offset id, Cells::Cell cell,
            double* box, double* faces) {
    const Split split = by_halves ? halve(cells, box, most) : follow(cells, cell, most);
    if (split.axis < 0)
      return add_leaf(id, box, faces, margin(by_halves ? 2 : bounded_axes(faces)));
    const Offset next = splits_.size();
    splits_[id] = {split.axis, next, split.face, split.face, split.face};
    splits_.push_back({}), splits_.push_back({});
    for (const int side : {0, 1}) {
      const int moved = split.axis + (side == 0) * dims_;
      const double before[] = {box[moved], faces[moved]};
      const Offset first = size();
      box[moved] = faces[moved] = split.face;
      grow(cells, by_halves, most, next + side, by_halves ? cell : cells.halves(cell)[side], box,
           faces);
      box[moved] = before[0], faces[moved] = before[1];
      for (Offset b = first; b < size(); ++b) {
        const double* leaf = &leaves_[5 * dims_ * b];
        const double face = leaf[2 * dims_ + moved], width = 0.5 / leaf[4 * dims_ + split.axis];
        if (side == 0) splits_[id].lower_reach = std::max(splits_[id].lower_reach, face + width);
        if (side == 1) splits_[id].upper_reach = std::min(splits_[id].upper_reach, face - width);
      }
    }
  }

  Split halve(const Cells& cells, const double* box, Offset most) const {
    int axis = 0;
    const auto width = [&](int k) { return box[dims_ + k] - box[k]; };
    for (int k = 1; k < dims_; ++k) axis = width(k) > width(axis) ? k : axis;
    const double face = box[axis] + width(axis) / 2;
    if (face == box[axis] || face == box[dims_ + axis] || !is_crowded(cells, box, most)) return {};
    return {axis, 0, face};
  }

  /// Through the widest gap between a cell's halves.
  Split follow(const Cells& cells, Cells::Cell cell, Offset most) const {
    Split split;
    if (cell.count() <= most) return split;
    const auto [left, right] = cells.halves(cell);
    const double *low = cells.box(left).high, *high = cells.box(right).low;
    double widest = 0;
    for (int k = 0; k < dims_; ++k) {
      const double gap = high[k] - low[k];
      if (gap > widest) widest = gap, split = {k, 0, low[k] + gap / 2};
    }
    return split;
  }

  int bounded_axes(const double* faces) const {
    int count = 0;
    for (int k = 0; k < dims_; ++k) count += faces[dims_ + k] < infinity || faces[k] > -infinity;
    return count;
  }

  /// A leaf holds its box, its faces, and for each axis the slope of its weight.
  void add_leaf(Offset id, const double* box, const double* faces, double share) {
    splits_[id].next = size();
    leaves_.append({box, 2 * dims_}), leaves_.append({faces, 2 * dims_});
    for (int k = 0; k < dims_; ++k) {
      leaves_.push_back(0.5 / std::max(share * (box[dims_ + k] - box[k]), 1e-150));
    }
  }

  int dims_;
  Buffer<Split> splits_;
  Buffer<double> leaves_;
};

}  // namespace lapgraph::detail
