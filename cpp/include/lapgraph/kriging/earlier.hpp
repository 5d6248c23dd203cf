// The nearest points among those that come earlier in some order.
#pragma once

#include <vector>

#include "lapgraph/spatial/kd_tree.hpp"

namespace lapgraph {

/// For each of `rows`, the k nearest rows that have a lower key, padded with -1, and then itself.
/// Each cell knows its lowest key, so an early row, whose neighbours are far, costs little more.
inline Buffer<Node> earlier_neighbors(const KdTree& tree, Span<const double> keys,
                                      Span<const Node> rows, Offset k,
                                      const Execution& execution = {}) {
  require(keys.size() == tree.size(), "there must be one key for each point");
  require(k >= 1 && k <= 1024, "k must be from 1 to 1024");
  for (const Node row : rows) require(row >= 0 && row < tree.size(), "rows must be in the tree");
  Buffer<double> key(tree.size()), lowest;
  for_each_index(execution, tree.size(), [&](Offset i) { key[i] = keys[tree.order()[i]]; });
  const auto survey = [&](auto& self, Node id) -> double {
    const KdTree::Cell& cell = tree.cell(id);
    const double least = cell.is_leaf()
                             ? *std::min_element(key.begin() + cell.begin, key.begin() + cell.end)
                             : std::min(self(self, cell.children), self(self, cell.children + 1));
    lowest.resize(std::max<Offset>(lowest.size(), id + 1));
    return lowest[id] = least;
  };
  survey(survey, 0);

  Buffer<Node> members(rows.size() * (k + 1), -1);
  const Span<const Node> rank = tree.rank();
  parallel_for(execution, rows.size(), 32, [&](Offset begin, Offset end, int) {
    Buffer<double> query(tree.dims());
    const Box at{query.data(), query.data()};
    const auto gap = [&](Node id) {
      return tree.space().squared_gap(tree.box(id), at, tree.dims());
    };
    std::vector<std::pair<double, Node>> heap;
    for (Offset term = begin; term < end; ++term) {
      const Node own = rank[rows[term]];
      tree.copy_point(own, query.data());
      heap.assign(static_cast<std::size_t>(k), {infinity, -1});
      const auto search = [&](auto& self, Node id, double distance) -> void {
        const KdTree::Cell& cell = tree.cell(id);
        if (distance >= heap[0].first || lowest[id] >= key[own]) return;
        if (!cell.is_leaf()) {
          const double gaps[] = {gap(cell.children), gap(cell.children + 1)};
          const bool nearer = gaps[1] < gaps[0];
          self(self, cell.children + nearer, gaps[nearer]);
          return self(self, cell.children + !nearer, gaps[!nearer]);
        }
        for (Node i = cell.begin; i < cell.end; ++i) {
          const double squared = key[i] < key[own] ? tree.squared_distance(own, i) : infinity;
          if (squared >= heap[0].first) continue;
          std::pop_heap(heap.begin(), heap.end());
          heap.back() = {squared, i};
          std::push_heap(heap.begin(), heap.end());
        }
      };
      search(search, 0, 0);
      std::sort_heap(heap.begin(), heap.end());
      Node* out = &members[term * (k + 1)];
      for (const auto& found : heap) *out++ = found.second < 0 ? -1 : tree.order()[found.second];
      *out = rows[term];
    }
  });
  return members;
}

}  // namespace lapgraph
