// The cuts and volumes of the level sets (2.3) of a vector over the degree.
#pragma once

#include <cmath>
#include <limits>

#include "lapgraph/local/workspace.hpp"

namespace lapgraph::detail {

/// Levels this close, relatively, differ only by rounding and count as tied.
inline constexpr double tie_tolerance = 1e-10;

/// The weight of the edges that leave a growing set. Each is added and later taken out again, so a
/// plain sum would bury a light cut under the rounding of the heavy edges before it.
class RunningCut {
 public:
  /// Moves a node to the inside.
  void add(Edges edges, const bool* inside) {
    const auto [ends, weights] = edges;
    for (const Node end : ends) count_ += inside[end] ? -1 : 1;
    for (Offset e = 0; e < weights.size(); ++e) {
      const double term = inside[ends[e]] ? -weights[e] : weights[e];
      const double sum = sum_ + term, rounded = sum - sum_;
      error_ += (sum_ - (sum - rounded)) + (term - rounded);
      sum_ = sum;
    }
  }

  double value(bool weighted) const {
    if (!weighted || count_ == 0) return static_cast<double>(count_);
    return std::max(sum_ + error_, std::numeric_limits<double>::min());
  }

 private:
  Offset count_ = 0;
  double sum_ = 0, error_ = 0;
};

/// Lists the nodes of positive estimate by falling level. Isolated nodes come first.
template <class AnyGraph>
void rank_by_level(const AnyGraph& graph, LocalWorkspace& workspace, const Execution& execution) {
  Buffer<LocalWorkspace::Ranked>& ranked = workspace.ranked;
  ranked.clear();
  for (Node i = 0; i < workspace.estimate.size(); ++i) {
    if (!(workspace.estimate[i] > 0)) continue;
    const double degree = workspace.region.measure(graph, i);
    ranked.push_back(
        {degree > 0 ? workspace.estimate[i] / degree : std::numeric_limits<double>::infinity(), i});
  }
  Offset comparisons = 0;
  std::sort(ranked.begin(), ranked.end(), [&](const auto& a, const auto& b) {
    if (++comparisons % (1 << 20) == 0) execution.poll();
    return a.level > b.level;
  });
}

/// The volume of the nodes outside the sweep, or a part of it that reaches `enough`. Summed and not
/// subtracted from the total, which an implicit graph lacks and whose rounding could exceed it.
template <class AnyGraph>
double volume_outside(const AnyGraph& graph, double enough, LocalWorkspace& workspace,
                      const Execution& execution) {
  if constexpr (std::is_same_v<AnyGraph, Graph>) {
    if (graph.volume() >= 2.5 * enough) return enough;
  }
  double volume = 0;
  for (Node node = 0; node < graph.n_nodes() && volume < enough; ++node) {
    if (node % 64 == 0) execution.poll();
    const Node i = workspace.region.find(node);
    if (i == Numbering::absent || !workspace.inside[i]) {
      volume += workspace.region.degree_of(graph, node);
    }
  }
  return std::min(volume, enough);
}

/// Sweeps workspace.estimate into workspace.rows and workspace.sets. Tied nodes enter together, and
/// a set that leaves no volume outside is left out, unless limits.size asks for otherwise.
template <class AnyGraph>
void sweep(const AnyGraph& graph, const SweepLimits& limits, LocalWorkspace& workspace,
           const Execution& execution) {
  rank_by_level(graph, workspace, execution);
  const Span<const LocalWorkspace::Ranked> ranked = workspace.ranked;
  Region& region = workspace.region;
  Buffer<SweepSet>& sets = workspace.sets;
  sets.clear();
  workspace.rows.clear();
  workspace.inside.clear();

  RunningCut cut;
  SweepSet set{};
  for (Offset k = 0; k < ranked.size();) {
    const double tied = ranked[k].level * (1 - tie_tolerance);
    const double volume_before = set.volume;
    const Offset stop = set.size < limits.size ? limits.size : std::numeric_limits<Offset>::max();
    for (; k < ranked.size() && ranked[k].level >= tied && set.size < stop; ++k) {
      if (k % 64 == 0) execution.poll();
      const Node i = ranked[k].number, row = graph.order()[region.node(i)];
      const Edges edges = region.edges(graph, i);
      while (workspace.inside.size() < region.size()) workspace.inside.push_back(false);
      cut.add(edges, workspace.inside.data());
      workspace.inside[i] = true;
      workspace.rows.push_back(row);
      set.size += limits.counts.empty() ? 1 : limits.counts[row];
      set.volume += region.degree(i);
      set.edge_ends += edges.ends.size();
    }
    set.length = k;
    set.level = ranked[k - 1].level;
    set.cut = cut.value(graph.weighted());
    if (set.cut > 0) set.layers += std::min((set.volume - volume_before) / set.cut, 1.0);
    sets.push_back(set);
  }

  double rest = volume_outside(graph, set.volume, workspace, execution);
  const bool whole_graph = rest == 0 && set.volume > 0;
  for (Offset s = sets.size() - 1, k = ranked.size(); s >= 0; --s) {
    while (k > sets[s].length) rest += region.degree(ranked[--k].number);
    sets[s].rest = rest;
  }
  if (whole_graph && limits.size == 0) sets.resize(sets.size() - 1);
}

}  // namespace lapgraph::detail
