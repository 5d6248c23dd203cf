// Which set of a sweep is the cluster.
#pragma once

#include <limits>

#include "lapgraph/local/workspace.hpp"

namespace lapgraph {

/// Which sets of a sweep may be chosen.
struct SweepLimits {
  /// (L, U) of Algorithm 1: the sets {PageRank / degree > beta} for some beta between them.
  double lower = 0, upper = std::numeric_limits<double>::infinity();
  /// Bounds on the size. A component below min_size is returned whole.
  Offset min_size = 0, max_size = std::numeric_limits<Offset>::max();
  /// For rows that stand for several points each, how many. Sizes then count points.
  Span<const Offset> counts = {};
};

namespace detail {

inline constexpr Offset no_set = -1;

/// Chooses among the sets in a workspace, after a sweep.
class Chooser {
 public:
  Chooser(LocalWorkspace& workspace, const SweepLimits& limits, Node n_nodes)
      : workspace_(workspace),
        sets_(workspace.sets),
        limits_(limits),
        min_length_(limits.min_size > 0 || limits.max_size < 10 ? 1
                                                                : std::clamp(n_nodes / 4, 1, 10)) {}

  /// Algorithm 1: the smallest normalized cut.
  Offset lowest() const {
    return lowest([](const SweepSet&) { return true; });
  }

  /// The first valley of the profile that is too deep to be chance, looking no further than
  /// the volume `horizon`. The smallest normalized cut would swallow the neighbouring clusters.
  Offset first_deep_valley(double horizon) const {
    Offset found = no_set;
    for_each_valley(horizon, [&](Offset s, double rise) {
      const SweepSet& set = sets_[s];
      const bool deep = sealed(set) || rise >= needed_rise(set);
      if (found == no_set && deep && allowed(s) && moderate(set)) found = s;
    });
    return found;
  }

  /// For a sweep with no deep valley.
  Offset last_resort() const {
    const Offset found =
        lowest([&](const SweepSet& set) { return set.length >= min_length_ && moderate(set); });
    return found == no_set ? lowest() : found;
  }

  /// Lists the chosen set and the valleys worth a look in workspace.valleys, in ascending order.
  void list_valleys(Offset chosen) const {
    Buffer<Offset>& valleys = workspace_.valleys;
    valleys.assign(1, chosen);
    for_each_valley(std::numeric_limits<double>::infinity(), [&](Offset s, double rise) {
      if (s != chosen && (rise >= 1.25 || sealed(sets_[s]))) valleys.push_back(s);
    });
    std::sort(valleys.begin(), valleys.end());
  }

  /// Whether a walk as good as never leaves the set.
  static bool sealed(const SweepSet& set) { return set.cut <= 1e-3 * mean_degree(set); }

 private:
  static double mean_degree(const SweepSet& set) {
    return set.volume / static_cast<double>(set.length);
  }

  /// A cut of a few edges can halve by chance, and one of hundreds cannot. So the thinner the cut,
  /// counted in nodes' worth of edges, the more the curve must rise after it.
  static double needed_rise(const SweepSet& set) {
    return std::min(1.75 + 5 * mean_degree(set) / set.cut, 30.0);
  }

  /// A set that leaves out next to nothing is the whole graph less its outliers.
  static bool moderate(const SweepSet& set) { return set.rest >= 0.05 * (set.volume + set.rest); }

  bool allowed(Offset s) const {
    const SweepSet& set = sets_[s];
    const Span<const LocalWorkspace::Ranked> ranked = workspace_.ranked;
    const double next_level = set.length < ranked.size() ? ranked[set.length].level : 0;
    return set.level > limits_.lower && next_level < limits_.upper &&
           (set.size >= limits_.min_size || small_component(s)) && set.size <= limits_.max_size;
  }

  bool small_component(Offset s) const { return s == sets_.size() - 1 && sealed(sets_[s]); }

  template <class Eligible>
  Offset lowest(Eligible&& eligible) const {
    Offset best = no_set;
    for (Offset s = 0; s < sets_.size(); ++s) {
      if (!allowed(s) || !eligible(sets_[s])) continue;
      if (best == no_set || sets_[s].normalized_cut() < sets_[best].normalized_cut()) best = s;
    }
    return best;
  }

  /// Calls visit(s, rise) for each running minimum of cut / volume, with the factor by which the
  /// curve rises above it before it goes lower. The normalized cut would not do: it rises past half
  /// the graph's volume, which would split a lone cluster in two.
  template <class Visit>
  void for_each_valley(double horizon, Visit&& visit) const {
    Offset low = no_set;
    double floor = 0, peak = 0;
    const auto leave_valley = [&] {
      if (low != no_set) visit(low, floor > 0 ? peak / floor : 1);
    };
    for (Offset s = 0; s < sets_.size() && sets_[s].volume <= horizon; ++s) {
      const bool too_small = sets_[s].length < min_length_ || sets_[s].size < limits_.min_size;
      if (too_small && !small_component(s)) continue;
      const double height = sets_[s].cut == 0 ? 0 : sets_[s].cut / sets_[s].volume;
      if (low == no_set || height < floor) {
        leave_valley();
        low = s;
        floor = peak = height;
      }
      peak = std::max(peak, height);
    }
    leave_valley();
  }

  LocalWorkspace& workspace_;
  Span<const SweepSet> sets_;
  const SweepLimits& limits_;
  Offset min_length_;
};

}  // namespace detail
}  // namespace lapgraph
