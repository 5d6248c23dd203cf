// The memory of local queries.
#pragma once

#include <limits>

#include "lapgraph/local/region.hpp"

namespace lapgraph {

/// Which sets of a sweep may be chosen.
struct SweepLimits {
  /// (L, U) of Algorithm 1: the sets {PageRank / degree > beta} for some beta between them.
  double lower = 0, upper = std::numeric_limits<double>::infinity();
  /// Bounds on the size. A component below min_size is returned whole.
  Offset min_size = 0, max_size = std::numeric_limits<Offset>::max();
  /// For rows that stand for several points each, how many. Sizes then count points.
  Span<const Offset> counts = {};
  /// If positive, no cut is looked for: the set is the first rows of the sweep that reach this
  /// size, or all of a smaller component.
  Offset size = 0;
};

/// One of the nested sets of a sweep: the nodes whose PageRank over degree is at least `level`.
struct SweepSet {
  Offset length;  ///< It holds this many of the sweep's first rows.
  Offset size;    ///< The same, unless rows stand for several points each.
  double level;
  double cut;
  double volume;
  double rest;  ///< The volume outside it, or a lower bound on that which is at least `volume`.
  /// How many times the sweep has crossed its own boundary to get here: the set's length in edges.
  double layers;
  Offset edge_ends;  ///< Its volume, if every weight were 1.

  /// Equation (2.5) of the thesis.
  double normalized_cut() const { return cut == 0 ? 0 : cut / std::min(volume, rest); }
};

/// One thread's scratch space, good for any graph. Results point into it, and last until its next
/// use. It grows to fit the largest query so far, and otherwise allocates nothing.
struct LocalWorkspace {
  struct Seed {
    Node number;
    double share;
  };
  struct Ranked {
    double level;
    Node number;
  };

  detail::Region region;
  Buffer<Seed> seeds;
  double visits = 0;  ///< The edges that pushes have crossed in this query.

  // By number in the region.
  Buffer<double> estimate, residual;
  Buffer<bool> inside;

  Buffer<Ranked> ranked;
  Buffer<Node> rows;
  Buffer<double> values;
  Buffer<SweepSet> sets;
  Buffer<Offset> valleys;
};

}  // namespace lapgraph
