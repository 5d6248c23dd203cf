// The points within a radius of many queries, in the callers' numbering.
#pragma once

#include "lapgraph/spatial/block_search.hpp"

namespace lapgraph {

namespace detail {

/// Writes the answers of queries as rows. One thread's scratch space.
class WithinRows {
 public:
  WithinRows(const KdTree& tree, const KdTree& queries, Span<const double> radii)
      : tree_(&tree),
        queries_(&queries),
        radii_(radii),
        vicinity_(tree),
        block_(tree),
        point_(tree.dims()) {}

  void write(Offset begin, Offset end, Rows<>& out) {
    if (end - begin >= 16 && hardly_prunes(static_cast<Node>((begin + end) / 2))) {
      return write_by_block(begin, end, out);
    }
    queries_->for_each_leaf_of(
        begin, end, [&](Node leaf, Node first, Node last) { write_leaf(leaf, first, last, out); });
  }

 private:
  double reach(Offset query) const {
    return tree_->space().squared_reach(radii_[queries_->order()[query]]);
  }

  bool hardly_prunes(Node query) {
    queries_->copy_point(query, point_.data());
    const Box at{point_.data(), point_.data()};
    double work = 0;  // as in NearestSearch
    tree_->for_each_leaf(
        [&, squared = reach(query)](Node id) {
          return tree_->space().squared_gap(tree_->box(id), at, tree_->dims()) <= squared;
        },
        [&](Node) { work += 2 * leaf_size; });
    return BlockSearch::pays(*tree_, work);
  }

  /// A leaf's queries share one walk of the tree, unless they are far sparser than the points.
  void write_leaf(Node leaf, Node first, Node last, Rows<>& out) {
    const double widest = max_over(first, last, [&](Offset i) { return reach(i); });
    const bool shared = vicinity_.gather(queries_->box(leaf), widest, 32 * leaf_size);
    for (Node i = first; i < last; ++i) {
      queries_->copy_point(i, point_.data());
      if (shared) {
        vicinity_.measure(point_.data());
        vicinity_.select_measured(reach(i), found_);
      } else {
        find_within(*tree_, {point_.data(), point_.data()}, reach(i), found_);
      }
      add_row(found_.points, out);
    }
  }

  void write_by_block(Offset begin, Offset end, Rows<>& out) {
    std::vector<Buffer<Node>> rows(static_cast<std::size_t>(end - begin));
    Buffer<double> reaches(end - begin);
    block_.load(*queries_, begin, end, 0);
    for (Offset q = 0; q < end - begin; ++q) block_.set_reach(q, reaches[q] = reach(begin + q));
    block_.scan(0, tree_->size(), [&](Bounded pair) {
      if (block_.within(pair, reaches[pair.query])) rows.data()[pair.query].push_back(pair.point);
    });
    for (Buffer<Node>& points : rows) add_row(points, out);
  }

  void add_row(Buffer<Node>& points, Rows<>& out) {
    for (Node& each : points) each = tree_->order()[each];
    Node* row = out.columns.spare(points.size());
    sort_distinct(points, sorting_, [&](Node from, Node to) { row[to] = points[from]; });
    out.columns.resize(out.columns.size() + points.size());
    out.end_row();
  }

  const KdTree *tree_, *queries_;
  Span<const double> radii_;
  Vicinity vicinity_;
  BlockSearch block_;
  Neighbors found_;
  Buffer<double> point_;
  Buffer<Node> sorting_;
};

}  // namespace detail

/// For each query, in the order of their tree, the rows of `tree` within its radius, ascending.
/// `radii` is in the order of the queries' rows. Throws TooManyEdges beyond `most` entries.
inline Rows<> rows_within(const KdTree& tree, const KdTree& queries, Span<const double> radii,
                          double most = infinity, const Execution& execution = {}) {
  require(queries.dims() == tree.dims(), "the queries have the wrong number of coordinates");
  require(radii.size() == queries.size(), "there must be one radius for each query");
  PerWorker<detail::WithinRows> writers(execution, tree, queries, radii);
  const auto write = [&](Offset begin, Offset end, Rows<>& out, int worker) {
    writers[worker].write(begin, end, out);
  };
  return write_rows(queries.size(), 8 * leaf_size, {0, most}, execution, write);
}

}  // namespace lapgraph
