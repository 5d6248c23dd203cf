// Each point's nearest neighbours, and the two ways to make those lists symmetric.
#pragma once

#include "lapgraph/graph/edge_budget.hpp"
#include "lapgraph/graph/screened_lists.hpp"
#include "lapgraph/spatial/all_pairs.hpp"
#include "lapgraph/spatial/nearest.hpp"

namespace lapgraph::detail {

/// Each point's nearest neighbours, itself left out.
struct NearestLists {
  Rows<> lists;          ///< With their squared distances, where those are dear to compute.
  Buffer<double> scale;  ///< The distance to the k-th.
  Buffer<double> reach;  ///< Point i lists point j if their squared distance is at most reach[i].
};

/// Whether a few searches show that the tree hardly prunes.
inline bool suits_brute_force(const KdTree& tree, Offset k) {
  if (!BlockSearch::pays(tree, tree.size())) return false;
  constexpr Offset trials = 3;
  NearestSearch search(tree);
  Buffer<double> point(tree.dims());
  for (Offset t = 0; t < trials; ++t) {
    tree.copy_point(static_cast<Node>((2 * t + 1) * tree.size() / (2 * trials)), point.data());
    search.find(point.data(), k + 1);
  }
  return BlockSearch::pays(tree, 2 * search.work() / trials);  // One screening serves both points.
}

inline NearestLists nearest_lists(const KdTree& tree, Offset k, double max_edges,
                                  const Execution& execution) {
  PerWorker<NearestSearch> searches(execution, tree);
  Buffer<double> point(tree.dims());
  const bool brute = suits_brute_force(tree, k);
  const double n = tree.size();
  const RowBudget budget = brute && n * n <= max_edges
                               ? RowBudget{n * static_cast<double>(k)}
                               : edge_budget(tree.size(), max_edges, execution, [&](Node i) {
                                   tree.copy_point(i, point.data());
                                   return searches[0].find(point.data(), k + 1).size() - 1;
                                 });
  std::vector<Contenders> contenders;
  if (brute) contenders = contenders_of_all(tree, k + 1, execution);

  NearestLists nearest;
  nearest.scale.resize(tree.size());
  nearest.reach.resize(tree.size());
  PerWorker<ScreenedLists> screens(execution, tree, k);
  const auto write = [&](Offset begin, Offset end, Rows<>& out, int worker) {
    NearestSearch& search = searches[worker];
    ScreenedLists& screened = screens[worker];
    const auto note = [&](Node i, double kth) {
      nearest.scale[i] = tree.space().distance(kth);
      nearest.reach[i] = tree.space().tie_reach(kth);
      screened.learn(kth);
    };
    if (brute) {
      Neighbors found;
      Contenders::Scratch scratch;
      for (auto i = static_cast<Node>(begin); i < end; ++i) {
        const double* query = tree.rows() + Offset{i} * tree.dims();
        note(i, contenders.data()[i].settle(tree, query, k + 1, found, scratch));
        for (Offset e = 0; e < found.size(); ++e) {
          if (found.points[e] == i) continue;
          out.columns.push_back(found.points[e]);
          out.values.push_back(found.squared[e]);
        }
        out.end_row();
      }
      return;
    }
    const auto write_exactly = [&](Offset first, Offset last) {
      search.find_each(tree, first, last, k + 1, [&](Node i, const double*) {
        note(i, search.kth_squared());
        const Buffer<Node>& found = search.found().points;
        Node* row = out.columns.spare(found.size());
        for (const Node j : found) row += (*row = j) != i;
        out.columns.resize(out.columns.size() + found.size() - 1);
        out.end_row();
      });
    };
    if (!screened.applies()) return write_exactly(begin, end);
    tree.for_each_leaf_of(begin, end, [&](Node leaf, Node first, Node last) {
      first = screened.write(leaf, first, last, out, note);
      if (first < last) write_exactly(first, last);
    });
  };
  nearest.lists = write_rows(tree.size(), search_block(tree, budget), budget, execution, write);
  return nearest;
}

/// For each point, the points that list it although it does not list them.
inline Rows<> one_way_sources(const KdTree& tree, const NearestLists& nearest,
                              const Execution& execution) {
  struct Edge {
    Node source, target;
  };
  const Rows<>& lists = nearest.lists;
  const Offset n = lists.size();
  const Offset block = rows_per_block(n, static_cast<double>(lists.columns.size()));
  std::vector<Buffer<Edge>> blocks(static_cast<std::size_t>(ceil_div(n, block)));
  PerWorker<Buffer<Edge>> scratch(execution);
  parallel_for(execution, n, block, [&](Offset begin, Offset end, int worker) {
    Edge* edges = scratch[worker].spare(lists.offsets[end] - lists.offsets[begin]);
    const auto list = [=, offsets = lists.offsets.data(), columns = lists.columns.data(),
                       reach = nearest.reach.data()](auto squared) {
      Offset count = 0;
      for (auto i = static_cast<Node>(begin); i < end; ++i) {
        for (Offset e = offsets[i], last = offsets[i + 1]; e < last; ++e) {
          const Node j = columns[e];
          edges[count] = {i, j};
          count += squared(i, j, e) > reach[j];
        }
      }
      return count;
    };
    const auto measured = [&](auto squared) {
      return list([=](Node i, Node j, Offset) { return squared(i, j); });
    };
    const Offset count = lists.values.empty()
                             ? tree.with_distance(measured)
                             : list([&](Node, Node, Offset e) { return lists.values[e]; });
    blocks[static_cast<std::size_t>(begin / block)].append({edges, count});
  });

  // A counting sort by target, filled from the back so that each row comes out ascending.
  Rows<> sources{Buffer<Offset>(n + 1, 0)};
  for (const Buffer<Edge>& edges : blocks) {
    for (const Edge& edge : edges) ++sources.offsets[edge.target];
  }
  std::partial_sum(sources.offsets.begin(), sources.offsets.end(), sources.offsets.begin());
  sources.columns.resize(sources.offsets[n]);
  for (auto edges = blocks.rbegin(); edges != blocks.rend(); ++edges) {
    execution.poll();
    for (Offset e = edges->size() - 1; e >= 0; --e) {
      sources.columns[--sources.offsets[(*edges)[e].target]] = (*edges)[e].source;
    }
  }
  return sources;
}

/// The lists with each one-way pair added in the other direction too. They grow in place, since
/// fresh memory costs more than moving them.
inline Rows<> union_rows(const KdTree& tree, NearestLists& nearest, double max_edges,
                         const Execution& execution) {
  const Rows<> sources = one_way_sources(tree, nearest, execution);
  Rows<> rows(std::move(nearest.lists.offsets), std::move(nearest.lists.columns));
  const Offset n = rows.size(), entries = rows.columns.size() + sources.columns.size();
  if (static_cast<double>(entries) > 2 * max_edges)
    throw TooManyEdges(static_cast<double>(entries) / 2);
  rows.columns.reserve(entries);
  rows.columns.resize(entries);
  const Offset block = rows_per_block(n, static_cast<double>(entries));
  const Offset *own = rows.offsets.data(), *added = sources.offsets.data();
  Node* const columns = rows.columns.data();
  // Each block moves to the start of its new place, and is then merged from the back.
  for (Offset begin = (n - 1) / block * block; begin > 0; begin -= block) {
    execution.poll();
    const Offset length = own[std::min(begin + block, n)] - own[begin];
    std::memmove(columns + own[begin] + added[begin], columns + own[begin],
                 static_cast<std::size_t>(length) * sizeof(Node));
  }
  parallel_for(execution, n, block, [&](Offset begin, Offset end, int) {
    Node *from = columns + own[end] + added[begin], *to = columns + own[end] + added[end];
    for (Offset i = end - 1; i >= begin; --i) {
      const Node* const first = columns + own[i] + added[begin];
      for (Offset e = added[i + 1] - 1; e >= added[i]; --e) {
        while (from > first && from[-1] > sources.columns[e]) *--to = *--from;
        *--to = sources.columns[e];
      }
      while (from > first) *--to = *--from;
    }
  });
  for_each_index(execution, n + 1, [&](Offset i) { rows.offsets[i] += added[i]; });
  return rows;
}

/// The lists without their one-way pairs.
inline Rows<> mutual_rows(const KdTree& tree, const NearestLists& nearest,
                          const Execution& execution) {
  const auto write = [&](Offset begin, Offset end, Rows<>& out, int) {
    for (auto i = static_cast<Node>(begin); i < end; ++i) {
      for (const Node j : nearest.lists[i]) {
        if (tree.squared_distance(i, j) <= nearest.reach[j]) out.columns.push_back(j);
      }
      out.end_row();
    }
  };
  const auto entries = static_cast<double>(nearest.lists.columns.size());
  return write_rows(tree.size(), rows_per_block(tree.size(), entries), {entries}, execution, write);
}

}  // namespace lapgraph::detail
