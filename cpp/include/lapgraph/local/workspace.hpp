// The memory of local queries.
#pragma once

#include "lapgraph/local/region.hpp"

namespace lapgraph {

/// One of the nested sets of a sweep: the nodes whose PageRank over degree is at least `level`.
struct SweepSet {
  Offset length;  ///< It holds this many of the sweep's first rows.
  Offset size;    ///< The same, unless rows stand for several points each.
  double level;
  double cut;
  double volume;
  double rest;  ///< The volume outside it, or a lower bound on that which is at least `volume`.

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
