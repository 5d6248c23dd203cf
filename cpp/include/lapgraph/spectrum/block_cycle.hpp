// A multigrid cycle like the solver's, but for many vectors in one pass over each level.
#pragma once

#include "lapgraph/spectrum/pencil.hpp"

namespace lapgraph {

/// A symmetric positive approximation to the inverse of S + shift. It owns its scratch space, so it
/// serves one caller at a time. The pencil must outlive it.
template <class Real>
class BlockCycle {
 public:
  /// `columns` is the most that a block will have.
  BlockCycle(const Pencil& finest, double shift, Offset columns, const Execution& execution = {})
      : shift_(static_cast<Real>(shift)) {
    // As in Multigrid: coarse edges are weakened, on the levels cheap enough to be visited twice.
    constexpr double overshoot = 1.7;
    double rho = 1;
    Offset work_above = 0;
    for (const Pencil* pencil = &finest; pencil != nullptr;) {
      const Offset n = pencil->size(), work = pencil->matrix().n_terms() + 12 * n;
      const bool twice = 5 * work <= 2 * work_above;
      if (twice) rho /= overshoot;
      if (twice || stages_.empty()) work_above = work;
      const Pencil::Coarser& next = pencil->coarser(execution);
      Buffer<Real> inverse(n);
      const double edge_share = max_over(execution, n, [&](Offset i) {
        const double edges = rho * pencil->stiffness(static_cast<Node>(i));
        inverse[i] = static_cast<Real>(1 / (shift + edges));
        return edges / (shift + edges);
      });
      stages_.push_back({&pencil->matrix(),
                         &next,
                         std::move(inverse),
                         static_cast<Real>(rho),
                         twice ? 2 : 1,
                         {n, columns},
                         {n, columns},
                         {n, columns}});
      pencil = edge_share < 0.6 ? nullptr : next.pencil.get();
    }
  }

  void apply(Block<const Real> b, Block<Real> x, const Execution& execution = {}) {
    Stage& top = stages_.front();
    for_each_panel<Real>(b.columns, [&](Offset first, auto width) {
      constexpr int Width = decltype(width)::value;
      Real* const copy = top.b.data();
      top.matrix->for_each_node(
          execution, [=](Offset i) { std::copy_n(b[i] + first, Width, copy + i * Width); });
      cycle<Width>(0, x.from(first), execution);
    });
  }

 private:
  struct Stage {
    const Stencil* matrix;
    const Pencil::Coarser* next;
    Buffer<Real> inverse;  ///< Of the relaxation's diagonal.
    Real rho;
    int visits;
    Panel<Real> b, x, spare;
  };

  /// out = b - A x, or with `relax`, x after one sweep.
  template <int Width>
  void residual(Stage& stage, const Real* x, bool relax, Block<Real> out,
                const Execution& execution) const {
    using Row = Lanes<Real, Width>;
    const Real *b = stage.b.data(), *inverse = stage.inverse.data();
    const Real shift = shift_, rho = stage.rho;
    const auto use = [=](Offset i, const Row& own, const Row& product) LAPGRAPH_INLINE {
      const Row rest = Row::load(b + i * Width) - (shift * own + rho * product);
      if (!relax) return rest.store(out[i]);
      (own + inverse[i] * rest).store(out[i]);
    };
    const auto fetch = [=, last = stage.matrix->size() - 1](Offset i) LAPGRAPH_INLINE {
      const Offset later = std::min(i + Stencil::run, last);
      prefetch_row<Width>(b + later * Width);
      prefetch_row<Width>(out[later]);
    };
    stage.matrix->for_each_stretch(execution, [&](Offset begin, Offset end) {
      stage.matrix->template apply<Width>(x, packed<Width>, begin, end, use, fetch);
    });
  }

  /// Adds the coarse levels' answer to the residual of x.
  template <int Width>
  void correct(std::size_t level, const Execution& execution) {
    using Row = Lanes<Real, Width>;
    Stage &fine = stages_[level], &coarse = stages_[level + 1];
    const Coarsening& groups = *fine.next->groups;
    const double* share = fine.next->share.data();
    Real *const x = fine.x.data(), *const rest = fine.spare.data(), *const b = coarse.b.data();

    residual<Width>(fine, x, false, {rest, Width, Width}, execution);
    coarse.matrix->for_each_node(execution, [&](Offset a) {
      Real sum[Width] = {};
      for (const Node i : groups.members[a]) {
        const auto part = static_cast<Real>(share[i]);
        (Row::load(sum) + part * Row::load(rest + Offset{i} * Width)).store(sum);
      }
      std::copy_n(sum, Width, b + a * Width);
    });
    const Block<Real> answer{rest, Width, Width};
    cycle<Width>(level + 1, answer, execution);
    fine.matrix->for_each_node(execution, [&](Offset i) {
      const Row change = static_cast<Real>(share[i]) * Row::load(answer[groups.parent[i]]);
      (Row::load(x + i * Width) + change).store(x + i * Width);
    });
  }

  template <int Width>
  void cycle(std::size_t level, Block<Real> out, const Execution& execution) {
    Stage& stage = stages_[level];
    Real *const b = stage.b.data(), *const x = stage.x.data(), *const spare = stage.spare.data();
    stage.matrix->for_each_node(execution, [&](Offset i) {
      (stage.inverse[i] * Lanes<Real, Width>::load(b + i * Width)).store(x + i * Width);
    });
    for (int visit = 0; visit < stage.visits; ++visit) {
      if (visit > 0) {  // One sweep ends the last visit, and one starts this.
        residual<Width>(stage, x, true, {spare, Width, Width}, execution);
        residual<Width>(stage, spare, true, {x, Width, Width}, execution);
      }
      if (level + 1 < stages_.size()) correct<Width>(level, execution);
    }
    residual<Width>(stage, x, true, out, execution);
  }

  Real shift_;
  std::vector<Stage> stages_;
};

}  // namespace lapgraph
