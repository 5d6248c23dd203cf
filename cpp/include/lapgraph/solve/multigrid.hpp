// An aggregation multigrid cycle for M + rho L: a fixed, symmetric, positive linear map.
#pragma once

#include "lapgraph/solve/stages.hpp"

namespace lapgraph::detail {

template <class Real>
class Multigrid {
 public:
  struct Vectors {
    Buffer<Real> b, x, spare;
  };
  using Workspace = std::vector<Vectors>;

  Multigrid() = default;
  explicit Multigrid(Stages<Real> stages) : stages_(std::move(stages)) {}

  bool empty() const { return stages_.empty(); }

  /// Applies the cycle to a padded vector. The result lives in the workspace.
  Real* apply(const double* b, Workspace& workspace, const Execution& execution) const {
    if (workspace.size() < stages_.size()) workspace.resize(stages_.size());
    for (std::size_t l = 0; l < stages_.size(); ++l) {
      Vectors& vectors = workspace[l];
      for (Buffer<Real>* vector : {&vectors.b, &vectors.x, &vectors.spare}) {
        vector->resize(stages_[l].inverse.size());
      }
      std::fill(vectors.b.begin() + stages_[l].level->size, vectors.b.end(), 0);
    }
    start(0, b, workspace, execution);
    cycle(0, workspace, execution);
    return workspace[0].x.data();
  }

 private:
  /// Takes a right-hand side, and makes the first sweep, from zero.
  template <class Given>
  void start(std::size_t l, const Given* given, Workspace& workspace,
             const Execution& execution) const {
    Real *b = workspace[l].b.data(), *x = workspace[l].x.data();
    const Real* inverse = stages_[l].inverse.data();
    parallel_for(execution, workspace[l].x.size(), light_block, [=](Offset begin, Offset end, int) {
      vectorized([=]() LAPGRAPH_INLINE {
        LAPGRAPH_LANES
        for (Offset i = begin; i < end; ++i)
          x[i] = inverse[i] * (b[i] = static_cast<Real>(given[i]));
      });
    });
  }

  /// Writes b - A x to the spare vector, or if Relax, x after one sweep.
  template <bool Relax>
  static void residual(const Stage<Real>& stage, Vectors& vectors, const Execution& execution) {
    const Level& level = *stage.level;
    const Real *b = vectors.b.data(), *x = vectors.x.data(), *mass = stage.mass;
    const Real *inverse = stage.inverse.data(), rho = stage.rho;
    Real* out = vectors.spare.data();
    const Offset block = product_block(level.size, level.rows->columns.size());
    parallel_for(execution, padded(level.size), block, [&](Offset begin, Offset end, int) {
      for (Offset first = begin; first < end; first += chunk) {
        const Offset last = std::min(first + chunk, end);
        level.product(x, first, last, out + first);
        vectorized([=]() LAPGRAPH_INLINE {
          LAPGRAPH_LANES
          for (Offset i = first; i < last; ++i) {
            const Real rest = b[i] - (mass[i] * x[i] + rho * out[i]);
            out[i] = Relax ? x[i] + inverse[i] * rest : rest;
          }
        });
      }
    });
  }

  /// Goes on from start().
  void cycle(std::size_t l, Workspace& workspace, const Execution& execution) const {
    const Stage<Real>& stage = stages_[l];
    Vectors& fine = workspace[l];
    const auto relax = [&] {
      residual<true>(stage, fine, execution);
      fine.x.swap(fine.spare);
    };
    for (int visit = 0; visit < stage.visits; ++visit) {
      if (visit > 0) relax();
      if (l + 1 < stages_.size()) {
        Vectors& coarse = workspace[l + 1];
        residual<false>(stage, fine, execution);
        stage.restrict_to(fine.spare.data(), coarse.b.data(), execution);
        start(l + 1, coarse.b.data(), workspace, execution);
        cycle(l + 1, workspace, execution);
        stage.prolong(coarse.x.data(), fine.x.data(), execution);
      }
      relax();
    }
  }

  Stages<Real> stages_;
};

}  // namespace lapgraph::detail
