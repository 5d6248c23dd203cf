// Clusters without their number: merging a graph's nodes upwards, but never across a valley.
//
//     const Buffer<Merge> merges = lapgraph::merge_tree(graph, {/*depth=*/1.8, /*chance=*/2.6});
//
// The pair with the largest cut / (volume * volume) merges first. That is average linkage under the
// degrees, so a chain of nearest neighbours finds the merges without a heap.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "lapgraph/core/graph.hpp"

namespace lapgraph {

/// Two groups stay apart if log(sqrt(width * width) / cut) > depth + chance * sqrt(log(n / m) / m).
/// A group's width is about the weight of its own best cut, and m counts the nodes of the smaller.
/// Small groups dip more by chance, and the graph holds n / m of them.
struct ValleyRule {
  double depth = 0, chance = 0;
};

/// A side is a row, or n plus the number of an earlier merge. The trees that they form are the
/// clusters.
struct Merge {
  Offset larger, smaller;
  Offset size;            ///< The nodes of both sides.
  double normalized_cut;  ///< The cut between the sides over the volume of each, summed.
};

/// A side of fewer nodes is an outlier, and its cut says nothing about the width of a group.
inline constexpr Offset fewest_in_a_side = 3;

namespace detail {

class Agglomeration {
 public:
  Agglomeration(const Graph& graph, ValleyRule rule, Span<const double> density)
      : graph_(graph),
        rule_(rule),
        density_(graph.n_nodes()),
        volume_(graph.n_nodes()),
        groups_(graph.n_nodes()),
        parent_(graph.n_nodes()),
        slot_(graph.n_nodes(), -1),
        links_(static_cast<std::size_t>(graph.n_nodes())) {
    const Span<const Node> row = graph.order();
    for (Node i = 0; i < graph.n_nodes(); ++i) density_[i] = density.empty() ? 1 : density[row[i]];
    for (Node i = 0; i < graph.n_nodes(); ++i) {
      parent_[i] = i;
      groups_[i] = {row[i], 1, 0, 1};
      volume_[i] = 0;
      for_each_link(i, [&](Node, double weight) { volume_[i] += weight; });
    }
  }

  Buffer<Merge> run(const Execution& execution) && {
    Buffer<Node> waiting(Span<const Node>{parent_}), chain;
    Buffer<bool> is_waiting(waiting.size(), true), on_chain(waiting.size(), false);
    const auto wait = [&](Node group) {
      if (!std::exchange(is_waiting[group], true)) waiting.push_back(group);
    };
    const auto extend = [&](Node group) {
      chain.push_back(group);
      on_chain[group] = true;
    };
    const auto retreat = [&] {
      const Node group = chain[chain.size() - 1];
      chain.resize(chain.size() - 1);
      on_chain[group] = false;
      return group;
    };
    for (Offset next = 0, steps = 0; next < waiting.size(); ++next) {
      is_waiting[waiting[next]] = false;
      if (parent_[waiting[next]] == waiting[next]) extend(waiting[next]);
      while (!chain.empty()) {
        if (++steps % 256 == 0) execution.poll();
        const Node last = chain[chain.size() - 1];
        const Link best = nearest(last);
        if (best.to < 0) {
          while (!chain.empty()) retreat();
        } else if (on_chain[best.to]) {
          // It is the group before the last, unless links tie or a valley has just closed.
          while (on_chain[best.to]) retreat();
          wait(merge(last, best));
        } else if (n_links(best.to) > hub_ratio * n_links(last)) {
          wait(merge(retreat(), best));
        } else {
          extend(best.to);
        }
      }
    }
    return std::move(merges_);
  }

 private:
  /// A group with this many times the links of another takes it in without being asked for its own
  /// choice. Asking would make a star take quadratic time.
  static constexpr Offset hub_ratio = 256;

  struct Link {
    Node to;
    double weight;
  };

  struct Group {
    Offset name, size;
    double inner;        ///< Twice the weight of the edges within it.
    double conductance;  ///< Of its last cut, with the edges that leave the group left out.
  };

  std::vector<Link>& links_of(Node group) { return links_[static_cast<std::size_t>(group)]; }

  Offset n_links(Node group) {
    return groups_[group].size == 1 ? graph_.neighbors(group).size()
                                    : static_cast<Offset>(links_of(group).size());
  }

  /// A link may lead to a group that has merged since.
  template <class Visit>
  void for_each_link(Node group, Visit&& visit) {
    if (groups_[group].size > 1) {
      for (const Link& link : links_of(group)) visit(link.to, link.weight);
      return;
    }
    const Span<const Node> others = graph_.neighbors(group);
    const double* weights = graph_.weighted() ? graph_.weights(group).data() : nullptr;
    for (Offset k = 0; k < others.size(); ++k) {
      visit(others[k], (weights ? weights[k] : 1) * (density_[group] * density_[others[k]]));
    }
  }

  Node find(Node node) {
    while (parent_[node] != node) node = parent_[node] = parent_[parent_[node]];
    return node;
  }

  /// The strongest link that crosses no valley, or one to -1.
  Link nearest(Node group) {
    summed_.resize(n_links(group));
    Node count = 0;
    for_each_link(group, [&](Node to, double weight) {
      if ((to = find(to)) == group) return;
      if (slot_[to] < 0) summed_[slot_[to] = count++] = {to, 0};
      summed_[slot_[to]].weight += weight;
    });
    summed_.resize(count);
    for (const Link& link : summed_) slot_[link.to] = -1;
    if (groups_[group].size > 1) links_of(group).assign(summed_.begin(), summed_.end());

    const Link best = strongest([](const Link&) { return true; });
    if (best.to < 0 || !is_valley(group, best)) return best;
    return strongest([&](const Link& link) { return !is_valley(group, link); });
  }

  template <class Allowed>
  Link strongest(Allowed&& allowed) const {
    Link best{-1, 0};
    double most = 0;
    for (const Link& link : summed_) {
      if (link.weight > most * volume_[link.to] && allowed(link)) {
        best = link;
        most = link.weight / volume_[link.to];
      }
    }
    return best;
  }

  bool is_valley(Node group, const Link& link) const {
    const Group &a = groups_[group], &b = groups_[link.to];
    const auto m = static_cast<double>(std::min(a.size, b.size));
    if (m == 1) return false;
    const auto widening = [&](const Group& side) {
      return std::log(side.conductance * (side.inner / link.weight + 1));
    };
    return (widening(a) + widening(b)) / 2 >
           rule_.depth + rule_.chance * std::sqrt(std::log(graph_.n_nodes() / m) / m);
  }

  /// Returns the merged group, which keeps the longer list of links.
  Node merge(Node group, Link link) {
    Node kept = group, gone = link.to;
    if (n_links(kept) < n_links(gone)) std::swap(kept, gone);
    std::vector<Link>& links = links_of(kept);
    const auto append = [&](Node to, double weight) { links.push_back({to, weight}); };
    if (groups_[kept].size == 1) {
      links.reserve(static_cast<std::size_t>(n_links(kept) + n_links(gone)));
      for_each_link(kept, append);
    }
    for_each_link(gone, append);
    links_of(gone) = std::vector<Link>();

    Group a = groups_[kept], b = groups_[gone];
    if (a.size < b.size) std::swap(a, b);
    const double cut = link.weight;
    const bool outlier = b.size < fewest_in_a_side && a.size >= 2 * fewest_in_a_side;
    const double conductance = cut / (a.inner + cut) + cut / (b.inner + cut);
    groups_[kept] = {graph_.n_nodes() + merges_.size(), a.size + b.size,
                     a.inner + b.inner + 2 * cut, outlier ? a.conductance : conductance};
    merges_.push_back({a.name, b.name, a.size + b.size, cut / volume_[kept] + cut / volume_[gone]});
    volume_[kept] += volume_[gone];
    return parent_[gone] = kept;
  }

  const Graph& graph_;
  ValleyRule rule_;
  /// A group is kept under one of its nodes, to which `parent_` leads from the others.
  Buffer<double> density_, volume_;
  Buffer<Group> groups_;
  Buffer<Node> parent_, slot_;
  std::vector<std::vector<Link>> links_;
  Buffer<Link> summed_;
  Buffer<Merge> merges_;
};

}  // namespace detail

/// The merges, each after those of its sides. Every edge is first multiplied by the `density` of
/// both its rows, if given, so that a thinning of the points counts as a neck does. A row of
/// density 0 stays alone.
inline Buffer<Merge> merge_tree(const Graph& graph, ValleyRule rule,
                                Span<const double> density = {}, const Execution& execution = {}) {
  require(density.empty() || density.size() == graph.n_nodes(), "each row needs one density");
  for (const double value : density) {
    require(value >= 0 && value <= 1e100, "a density must be from 0 to 1e100");
  }
  return detail::Agglomeration(graph, rule, density).run(execution);
}

}  // namespace lapgraph
