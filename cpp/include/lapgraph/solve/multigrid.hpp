// An aggregation multigrid cycle for M + rho L: a fixed, symmetric, positive linear map.
#pragma once

#include "lapgraph/solve/laplacian.hpp"

namespace lapgraph::detail {

/// Products are taken this many nodes at a time, and used while still in the fastest cache.
inline constexpr Offset product_chunk = 256;

/// A number of nodes that is worth a thread's while in a product; a multiple of product_chunk.
inline Offset product_block(Offset n, Offset entries) {
  return round_up(rows_per_block(n, static_cast<double>(entries), 65536), product_chunk);
}

class Multigrid {
 public:
  struct Vectors {
    Buffer<double> b, x, spare;
  };
  using Workspace = std::vector<Vectors>;

  /// `mass` is padded, and must outlive the cycle.
  Multigrid(const std::vector<Level>& levels, Span<const double> mass, double rho,
            const Execution& execution) {
    // Vectors that are constant on aggregates jump at their borders, and so have about twice the
    // energy of the smooth ones that they stand for. Coarse edges are weakened to make up for it.
    // Any factor below 2 keeps the cycle positive, as long as that level is visited twice.
    constexpr double overshoot = 1.8;
    double work_above = 0;
    for (const Level& level : levels) {
      Stage stage{&level, {}, mass.data(), Buffer<double>(padded(level.size)), {}, rho, 1};
      const auto work = static_cast<double>(level.entries + 4 * level.size);
      if (!stages_.empty()) {
        const Stage& fine = stages_.back();
        stage.own_mass.assign(padded(level.size), 0);
        restrict_to(fine, fine.mass, stage.own_mass.data(), execution);
        stage.mass = stage.own_mass.data();
        // A second visit is affordable once the work has about halved.
        stage.visits = work * 1.9 <= work_above ? 2 : 1;
        stage.rho = stage.visits == 2 ? fine.rho / overshoot : fine.rho;
      }
      if (stages_.empty() || stage.visits == 2) work_above = work;
      const double edge_share = max_over(execution, padded(level.size), [&](Offset i) {
        const double edges = stage.rho * level.stiffness[i], diagonal = stage.mass[i] + edges;
        stage.inverse[i] = level.stiffness[i] > 0 && diagonal > 1e-300 ? 1 / diagonal : 0;
        return edges * stage.inverse[i];
      });
      release_pinned(stage, execution);
      stages_.push_back(std::move(stage));
      if (edge_share < 0.6) break;  // The masses dominate, and relaxation alone will do.
    }
  }

  /// Applies the cycle to a padded vector. The result lives in the workspace.
  double* apply(const double* b, Workspace& workspace, const Execution& execution) const {
    if (workspace.size() < stages_.size()) workspace.resize(stages_.size());
    for (std::size_t l = 0; l < stages_.size(); ++l) {
      const Offset size = stages_[l].inverse.size();
      workspace[l].x.resize(size);
      workspace[l].spare.resize(size);
      if (l == 0) continue;
      workspace[l].b.resize(size);
      std::fill(workspace[l].b.end() - slice_height, workspace[l].b.end(), 0);
    }
    cycle(0, b, workspace, execution);
    return workspace[0].x.data();
  }

 private:
  struct Stage {
    const Level* level;
    Buffer<double> own_mass;
    const double* mass;
    Buffer<double> inverse;   ///< Of the relaxation's diagonal.
    Buffer<double> coupling;  ///< How far each node follows its aggregate; empty if all do fully.
    double rho;
    int visits;
  };

  /// A node whose mass dwarfs its edges hardly moves, and would hold its whole aggregate still,
  /// though the others may hang on it by a thread. So it follows the aggregate only in part, and
  /// passes on only that part of its mass. A smaller limit could make the cycle indefinite.
  static void release_pinned(Stage& stage, const Execution& execution) {
    const auto coupling = [&](Offset i) {
      const double limit = 64 * stage.rho * stage.level->stiffness[i];
      return limit > 0 && stage.mass[i] > limit ? limit / stage.mass[i] : 1;
    };
    const Offset n = stage.level->size;
    if (max_over(execution, n, [&](Offset i) { return 1 - coupling(i); }) == 0) return;
    stage.coupling.resize(n);
    for_each_index(execution, n, [&](Offset i) { stage.coupling[i] = coupling(i); });
  }

  static double coupled(const Stage& stage, Offset i, double value) {
    return stage.coupling.empty() ? value : stage.coupling[i] * value;
  }

  static void restrict_to(const Stage& stage, const double* fine, double* coarse,
                          const Execution& execution) {
    const Rows<>& members = stage.level->aggregates.members;
    parallel_for(execution, members.size(), 4096, [&](Offset begin, Offset end, int) {
      for (Offset a = begin; a < end; ++a) {
        double sum = 0;
        for (const Node i : members[a]) sum += coupled(stage, i, fine[i]);
        coarse[a] = sum;
      }
    });
  }

  /// out = b - A x, or if Relax, x after one sweep.
  template <bool Relax>
  static void residual(const Stage& stage, const double* b, const double* x, double* out,
                       const Execution& execution) {
    const Level& level = *stage.level;
    const double *mass = stage.mass, *inverse = stage.inverse.data(), rho = stage.rho;
    const Offset block = product_block(level.size, level.entries);
    parallel_for(execution, padded(level.size), block, [&](Offset begin, Offset end, int) {
      for (Offset first = begin; first < end; first += product_chunk) {
        const Offset last = std::min(first + product_chunk, end);
        level.slices.product(x, first, last, out + first);
        vectorized([=]() LAPGRAPH_INLINE {
          for (Offset i = first; i < last; ++i) {
            const double rest = b[i] - (mass[i] * x[i] + rho * out[i]);
            out[i] = Relax ? x[i] + inverse[i] * rest : rest;
          }
        });
      }
    });
  }

  void cycle(std::size_t l, const double* b, Workspace& workspace,
             const Execution& execution) const {
    const Stage& stage = stages_[l];
    Buffer<double>&x = workspace[l].x, &spare = workspace[l].spare;
    const auto relax = [&] {
      residual<true>(stage, b, x.data(), spare.data(), execution);
      x.swap(spare);
    };
    for (int visit = 0; visit < stage.visits; ++visit) {
      if (visit == 0) {
        for_each_index(execution, x.size(), [&](Offset i) { x[i] = stage.inverse[i] * b[i]; });
      } else {
        relax();
      }
      if (l + 1 < stages_.size()) {
        const Buffer<Node>& parent = stage.level->aggregates.parent;
        Vectors& coarse = workspace[l + 1];
        residual<false>(stage, b, x.data(), spare.data(), execution);
        restrict_to(stage, spare.data(), coarse.b.data(), execution);
        cycle(l + 1, coarse.b.data(), workspace, execution);
        for_each_index(execution, stage.level->size,
                       [&](Offset i) { x[i] += coupled(stage, i, coarse.x[parent[i]]); });
      }
      relax();
    }
  }

  std::vector<Stage> stages_;
};

}  // namespace lapgraph::detail
