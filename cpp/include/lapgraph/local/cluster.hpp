// The cluster around a seed: chapter 2 of the thesis.
//
//     lapgraph::LocalWorkspace workspace;
//     const lapgraph::Cluster cluster = lapgraph::local_cluster(graph, seed, {}, workspace);
//     for (const lapgraph::Node row : cluster.rows) ...
#pragma once

#include "lapgraph/local/choice.hpp"
#include "lapgraph/local/push.hpp"
#include "lapgraph/local/sweep.hpp"

namespace lapgraph {

/// Its spans point into the workspace, and last until that is used again.
struct Cluster {
  /// The members, most central first. Empty if no set of the sweep is within the limits.
  Span<const Node> rows;
  double normalized_cut = 0, cut = 0, volume = 0;
  double alpha = 0;      ///< Of the PageRank that was swept.
  bool gave_up = false;  ///< The pushes ran past max_visits or stalled, and there is no result.
  /// The set lies at a deep valley. If the widening search leaves this false, no cluster surrounds
  /// the seeds, and the rows are a best guess.
  bool distinct = false;

  Span<const Node> order;         ///< Every row of the sweep. Each set is a prefix.
  Span<const SweepSet> profile;   ///< Every set of the sweep, from the smallest.
  Span<const Offset> candidates;  ///< Where the profile has its valleys, and the cluster.
};

struct ClusterOptions {
  /// As in PushOptions, for Algorithm 1. With 0, the search widens until it finds a deep valley.
  double alpha = 0;
  double eps = 0;  ///< As in PushOptions. It needs an alpha.
  SweepLimits limits = {};
  double max_visits = std::numeric_limits<double>::infinity();
};

enum class SweepRule { lowest_cut, first_deep_valley };

namespace detail {

inline void check(const SweepLimits& limits, Node n_nodes) {
  require(limits.lower >= 0 && limits.lower < limits.upper, "a sweep needs 0 <= lower < upper");
  require(limits.min_size >= 0 && limits.max_size >= std::max<Offset>(limits.min_size, 1),
          "a sweep needs 0 <= min_size <= max_size, and max_size >= 1");
  require(limits.size >= 0, "the size of a cluster must not be negative");
  require(limits.counts.empty() || limits.counts.size() == n_nodes, "each row needs one count");
}

inline Cluster describe(const Chooser& chooser, Offset chosen, double alpha,
                        const LocalWorkspace& workspace) {
  Cluster cluster;
  cluster.alpha = alpha;
  cluster.order = workspace.rows;
  cluster.profile = workspace.sets;
  if (chosen == no_set) return cluster;
  const SweepSet& set = workspace.sets[chosen];
  cluster.rows = {workspace.rows.data(), set.length};
  cluster.normalized_cut = set.normalized_cut();
  cluster.cut = set.cut;
  cluster.volume = set.volume;
  chooser.find_valleys(1.25, chosen);
  cluster.candidates = workspace.valleys;
  return cluster;
}

/// The set at a deep valley, or the best guess if `valley` is no_set.
inline Cluster describe_valley(const Chooser& chooser, Offset valley, double alpha,
                               const LocalWorkspace& workspace) {
  const bool distinct = valley != no_set;
  Cluster cluster = describe(chooser, distinct ? valley : chooser.best_guess(), alpha, workspace);
  cluster.distinct = distinct;
  return cluster;
}

inline Cluster unfinished() {
  Cluster cluster;
  cluster.gave_up = true;
  return cluster;
}

/// Pushes and sweeps over a volume that doubles each time, so that the work is a small multiple of
/// the last step's, whose volume is a small multiple of the cluster's.
template <class AnyGraph>
Cluster widening_search(const AnyGraph& graph, const ClusterOptions& options,
                        LocalWorkspace& workspace, const Execution& execution) {
  const double scale = seed_scale(graph, workspace, execution);
  double mean_degree = scale;
  bool sealed = false;
  for (double volume = 32 * scale;; volume *= 2) {
    // In the plane, a walk needs about as many steps to cross a set as the set has nodes.
    const double alpha = std::clamp(0.5 * mean_degree / volume, min_alpha, 1.0 / 32);
    // With nowhere left to grow, one precise push ends the search.
    const bool last = sealed || workspace.region.closed();
    Pusher<AnyGraph> pusher(graph, alpha, (last ? 0.02 : 2) / volume, workspace);
    if (!pusher.run(options.max_visits, execution)) return unfinished();
    sweep(graph, options.limits, workspace, execution);
    if (workspace.sets.empty() && !last) continue;

    const Chooser chooser(workspace, options.limits, graph.n_nodes());
    if (workspace.sets.empty()) return describe(chooser, no_set, alpha, workspace);
    // The fringe of a push is ragged, and its cuts say nothing about the graph.
    const SweepSet& widest = workspace.sets[workspace.sets.size() - 1];
    sealed = Chooser::sealed(widest);
    if (const Offset size = options.limits.size; size > 0) {
      const Offset full = chooser.lowest();
      if (last && full == no_set) return unfinished();  // Only a solve gets over so faint a cut.
      if (last || widest.size / 3 >= size) return describe(chooser, full, alpha, workspace);
    } else {
      const Offset valley = chooser.first_deep_valley((last || sealed ? 1 : 0.85) * widest.volume);
      if (valley != no_set || last || widest.size / 3 > options.limits.max_size) {
        return describe_valley(chooser, valley, alpha, workspace);
      }
    }
    if (widest.volume > 0) mean_degree = widest.volume / static_cast<double>(widest.length);
  }
}

}  // namespace detail

/// The best level set of a vector over the degree. Repeated rows add up.
template <class AnyGraph>
Cluster sweep_cut(const AnyGraph& graph, SparseVector vector, const SweepLimits& limits,
                  LocalWorkspace& workspace, SweepRule rule = SweepRule::lowest_cut,
                  const Execution& execution = {}) {
  detail::check(limits, graph.n_nodes());
  require(vector.rows.size() == vector.values.size(), "the vector needs one value for each row");
  workspace.region.reset(graph.n_nodes(), execution);
  workspace.estimate.clear();
  for (Offset k = 0; k < vector.rows.size(); ++k) {
    if (k % 4096 == 0) execution.poll();
    const Node row = vector.rows[k];
    require(row >= 0 && row < graph.n_nodes(), "the vector has a row out of range");
    require(vector.values[k] >= 0 && std::isfinite(vector.values[k]),
            "the vector must be finite and not negative");
    const Node i = workspace.region.add(graph.rank()[row]);
    if (i == workspace.estimate.size()) workspace.estimate.push_back(0);
    workspace.estimate[i] += vector.values[k];
  }
  detail::sweep(graph, limits, workspace, execution);

  const detail::Chooser chooser(workspace, limits, graph.n_nodes());
  if (rule == SweepRule::lowest_cut) return describe(chooser, chooser.lowest(), 0, workspace);
  const Offset valley = chooser.first_deep_valley(std::numeric_limits<double>::infinity());
  return describe_valley(chooser, valley, 0, workspace);
}

/// The cluster around the seeds, on a Graph or an ImplicitRadiusGraph. The cost follows the size of
/// the cluster and not that of the graph.
template <class AnyGraph>
Cluster local_cluster(const AnyGraph& graph, const Seeds& seeds, const ClusterOptions& options,
                      LocalWorkspace& workspace, const Execution& execution = {}) {
  const SweepLimits& limits = options.limits;
  detail::check(limits, graph.n_nodes());
  if (options.alpha == 0) {
    require(options.eps == 0 && limits.lower == 0 && std::isinf(limits.upper),
            "eps and a range of levels need an alpha");
    detail::plant(graph, seeds, workspace, execution);
    return detail::widening_search(graph, options, workspace, execution);
  }
  // Levels down to the lower limit must stand clear of the error.
  const double largest_eps =
      limits.lower > 0 ? limits.lower / 10 : std::numeric_limits<double>::infinity();
  if (!detail::push_from(graph, seeds, {options.alpha, options.eps, options.max_visits},
                         largest_eps, workspace, execution)) {
    return detail::unfinished();
  }
  detail::sweep(graph, limits, workspace, execution);
  const detail::Chooser chooser(workspace, limits, graph.n_nodes());
  return describe(chooser, chooser.lowest(), options.alpha, workspace);
}

}  // namespace lapgraph
