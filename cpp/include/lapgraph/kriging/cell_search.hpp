// Choosing cells of every size around a point.
#pragma once

#include "lapgraph/kriging/means.hpp"
#include "lapgraph/spatial/nearest.hpp"

namespace lapgraph::detail {

/// A cell's remoteness is its squared distance times a weight that falls with its size, so a search
/// finds small cells nearby and ever larger ones farther off. Where the data are lines, or end at
/// a gap, few small cells are near, and the search reaches across.
struct CellWeights {
  Buffer<double> weight;  ///< Never lower in a cell than in its parent.
  Buffer<bool> offered;   ///< A cell hardly smaller than one above it would add nothing.
  Offset count = 0;       ///< Of those offered.

  explicit CellWeights(const Means& means) : weight(means.cells()), offered(means.cells()) {
    const KdTree& tree = means.tree();
    const auto squared_size = [&](Node id) {
      const Box box = tree.box(id);
      return 1e-200 + sum_over(0, tree.dims(), [=](Offset k) {
               return (box.high[k] - box.low[k]) * (box.high[k] - box.low[k]);
             });
    };
    const auto walk = [&](auto& self, Node id, double parent, double above) -> void {
      const KdTree::Cell& cell = tree.cell(id);
      const double own = squared_size(id);
      weight[id] = std::pow(parent, -0.6);
      offered[id] = cell.end - cell.begin > 1 && (cell.is_leaf() || own < 0.3 * above);
      count += offered[id];
      if (cell.is_leaf()) return;
      for (const Node child : {cell.children, cell.children + 1}) {
        self(self, child, own, offered[id] ? own : above);
      }
    };
    walk(walk, 0, squared_size(0), infinity);
  }
};

/// One thread's scratch space.
class CellSearch {
 public:
  CellSearch(const Means& means, const CellWeights& weights)
      : means_(&means),
        weights_(&weights),
        last_(means.tree().dims(), 0),
        anchor_(last_.size(), 0) {}

  /// The remoteness of the k-th cell of the last search.
  double kth() const { return kth_; }

  /// The k least remote cells and their ties, in tree order, with their remoteness. Queries that
  /// are much closer to each other than `squared_spacing` share one walk of the tree.
  const Neighbors& find(const double* query, Offset k, double squared_spacing) {
    if (k == 0) return found_;
    // The last answer is a good guess, and any guess that is large enough gives the same result.
    const double guess = 1.3 * kth_, squared_slack = 25 * squared_step(last_, query);
    std::copy_n(query, last_.size(), last_.data());
    if (squared_step(anchor_, query) >= slack_ * slack_ && squared_slack < squared_spacing) {
      gather(query, 1.1 * guess, std::sqrt(squared_slack));
    }
    found_.resize(0);
    if (squared_step(anchor_, query) < slack_ * slack_) {
      for (const Node id : around_) offer(id, query, std::min(guess, gathered_));
    }
    if (found_.size() < k) slack_ = 0;
    for (double reach = guess; found_.size() < k; reach = infinity) collect(query, k, reach);
    tighten(k);
    return found_;
  }

 private:
  static double squared_step(const Buffer<double>& from, const double* to) {
    return sum_over(0, from.size(),
                    [&](Offset k) { return (to[k] - from[k]) * (to[k] - from[k]); });
  }

  /// Calls visit(id) for the offered cells that may be within reach of a point `slack` from the
  /// query.
  template <class Visit>
  void walk(const double* query, const double& reach, double slack, Visit visit) const {
    const KdTree& tree = means_->tree();
    const auto enter = [&](Node id) {
      double gap = tree.space().squared_gap(tree.box(id), {query, query}, tree.dims());
      if (slack > 0) gap = std::pow(std::max(std::sqrt(gap) - slack, 0.0), 2);
      // With a margin, since a centre may round to just outside its box.
      if (weights_->weight[id] * gap > 1.001 * reach) return false;
      if (weights_->offered[id]) visit(id);
      return true;
    };
    tree.for_each_leaf(enter, [](Node) {});
  }

  void offer(Node id, const double* query, double reach) {
    const double remoteness =
        weights_->weight[id] * means_->squared_distance(means_->of_cell(id), query);
    if (remoteness <= reach) found_.add(id, remoteness);
  }

  void gather(const double* query, double reach, double slack) {
    std::copy_n(query, anchor_.size(), anchor_.data());
    gathered_ = reach, slack_ = slack;
    around_.clear();
    walk(query, reach, slack, [&](Node id) { around_.push_back(id); });
  }

  void collect(const double* query, Offset k, double reach) {
    found_.resize(0);
    Offset tighten_at = 2 * k;
    walk(query, reach, 0, [&](Node id) {
      offer(id, query, reach);
      if (found_.size() < tighten_at) return;
      reach = tighten(k);
      tighten_at = found_.size() + k;
    });
  }

  double tighten(Offset k) {
    found_.trim(kth_ = kth_smallest(found_.squared, k, scratch_));
    return kth_;
  }

  const Means* means_;
  const CellWeights* weights_;
  Neighbors found_;
  Buffer<double> last_, anchor_, scratch_;
  /// All that is within `gathered_` of any point within `slack_` of the anchor.
  Buffer<Node> around_;
  double kth_ = 0, gathered_ = 0, slack_ = 0;
};

}  // namespace lapgraph::detail
