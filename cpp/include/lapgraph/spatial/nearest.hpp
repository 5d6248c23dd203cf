// Finding nearest neighbours.
#pragma once

#include "lapgraph/spatial/within.hpp"

namespace lapgraph {

/// One thread's scratch space for searches on a tree. A search finds the k nearest points and all
/// that tie with the k-th: any other rule would depend on the order of the rows.
class NearestSearch {
 public:
  explicit NearestSearch(const KdTree& tree) : tree_(&tree), vicinity_(tree), query_(tree.dims()) {}

  /// What the last search found, in ascending order of the points (not of their distances).
  const Neighbors& found() const { return found_; }
  /// The squared straight-line distance to the k-th nearest point.
  double kth_squared() const { return kth_; }
  /// How many leaves all searches so far have scanned on their way down the tree.
  Offset leaves_scanned() const { return leaves_scanned_; }

  /// The coordinates must be wrapped already.
  const Neighbors& find(const double* query, Offset k) {
    require(k >= 1 && k <= tree_->size(), "k must be from 1 to the number of points");
    descend(query, k);
    sorted_.resize(found_.size());
    sort_distinct(found_.points, sorting_, [&](Node from, Node to) {
      sorted_.points[to] = found_.points[from];
      sorted_.squared[to] = found_.squared[from];
    });
    std::swap(found_, sorted_);
    return found_;
  }

  /// Searches from each point i in [begin, end) of `queries`, which may be the tree itself, and
  /// calls visit(i, coordinates) after each. The results are those of find(), but in few
  /// dimensions they come three times faster, since a leaf's queries share one walk of the tree.
  template <class Visit>
  void find_each(const KdTree& queries, Offset begin, Offset end, Offset k, Visit&& visit) {
    require(queries.dims() == tree_->dims(), "the queries have the wrong number of coordinates");
    const double* query = query_.data();
    queries.for_each_leaf_of(begin, end, [&](Node leaf, Node first, Node last) {
      bool worth_gathering = tree_->dims() <= 4;
      double gathered = -1;  // the squared reach of the vicinity
      for (Node i = first; i < last; ++i) {
        queries.copy_point(i, query_.data());
        if (gathered < 0 || !scan_vicinity(k, gathered)) {
          find(query, k);
          if (worth_gathering && last - i > 3) {
            // Beside a much denser region the vicinity is too large to be of use.
            gathered = 1.6 * kth_;
            worth_gathering = vicinity_.gather(queries.box(leaf), gathered, 16 * (k + leaf_size));
            if (!worth_gathering) gathered = -1;
          }
        }
        visit(i, query);
      }
    });
  }

 private:
  /// Fails if the answer may reach beyond the vicinity.
  bool scan_vicinity(Offset k, double gathered) {
    vicinity_.measure(query_.data());
    // The previous query's answer is a good guess, and a short list is quick to rank.
    for (const double guess : {std::min(1.4 * kth_, gathered), gathered}) {
      vicinity_.select_measured(guess, found_);
      if (found_.size() < k) continue;
      const double kth = kth_smallest(found_.squared, k, values_);
      const double reach = tree_->space().tie_reach(kth);
      if (reach > guess) continue;
      kth_ = kth;
      found_.trim(reach);
      return true;
    }
    return false;
  }

  /// Depth first, the nearer child first.
  void descend(const double* query, Offset k) {
    struct Pending {
      Node id;
      double gap;
    } pending[KdTree::max_depth];
    const Box at{query, query};
    const auto gap_to = [&](Node id) {
      return Pending{id, tree_->space().squared_gap(tree_->box(id), at, tree_->dims())};
    };
    double reach = infinity;
    Offset tighten_at = k;
    const auto tighten = [&] {
      kth_ = kth_smallest(found_.squared, k, values_);
      found_.trim(reach = tree_->space().tie_reach(kth_));
      tighten_at = found_.size() + found_.size() / 3 + 1;
    };

    found_.resize(0);
    pending[0] = {0, 0};
    for (int count = 1; count > 0;) {
      Pending next = pending[--count];
      while (next.gap <= reach && !tree_->cell(next.id).is_leaf()) {
        const Node children = tree_->cell(next.id).children;
        const Pending both[] = {gap_to(children), gap_to(children + 1)};
        const bool second_nearer = both[1].gap < both[0].gap;
        pending[count++] = both[!second_nearer];
        next = both[second_nearer];
      }
      if (next.gap > reach) continue;
      found_.add_leaf(*tree_, next.id, at, reach);
      ++leaves_scanned_;
      if (found_.size() >= tighten_at) tighten();
    }
    require(found_.size() >= k, "the coordinates of a query must be finite");
    tighten();
  }

  const KdTree* tree_;
  Vicinity vicinity_;
  Neighbors found_, sorted_;
  Buffer<double> query_, values_;
  Buffer<Node> sorting_;
  double kth_ = 0;
  Offset leaves_scanned_ = 0;
};

}  // namespace lapgraph
