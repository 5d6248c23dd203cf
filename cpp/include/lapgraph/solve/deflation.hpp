// Taking the constant out of each component.
#pragma once

#include "lapgraph/core/graph.hpp"
#include "lapgraph/solve/vectors.hpp"

namespace lapgraph::detail {

/// L is blind to a constant on a component, so (M + rho L) x = b fixes the mass-weighted mean of x
/// there in closed form. The iteration works on the rest alone. That is what keeps it right for a
/// huge rho, and lets it treat a singular Laplacian like any other matrix.
class Deflation {
 public:
  /// Consecutive nodes of one component, within one chunk.
  struct Run {
    Node begin, end, component;
  };

  Deflation() = default;
  Deflation(const Components& components, Span<const double> mass, const Execution& execution)
      : components_(&components), share_(mass.size()) {
    const Buffer<Node>& label = components.label;
    for (Node begin = 0, end = 0; begin < label.size(); begin = end) {
      if (begin % chunk == 0) first_run_.push_back(static_cast<Node>(runs_.size()));
      const Offset stop = std::min(round_up(begin + 1, chunk), label.size());
      while (end < stop && label[end] == label[begin]) ++end;
      runs_.push_back({begin, end, label[begin]});
    }
    first_run_.push_back(static_cast<Node>(runs_.size()));
    sum_each([mass](Offset i) { return mass[i]; }, mass_, execution);
    for_each_index(execution, mass.size(), [&](Offset i) {
      const Node c = label[i];
      share_[i] = mass_[c] > 0 ? mass[i] / mass_[c] : 1.0 / components.size[c];
    });
  }

  const Components& components() const { return *components_; }
  Node label(Offset node) const { return components_->label[node]; }
  /// The total of each component.
  Span<const double> mass() const { return mass_; }

  /// The runs that make up the chunks of [begin, end), where `begin` starts a chunk.
  Span<const Run> runs(Offset begin, Offset end) const {
    const Node first = first_run_[begin / chunk];
    const Node last = first_run_[ceil_div(std::min(end, share_.size()), chunk)];
    return {runs_.data() + first, last - first};
  }

  /// The sum of term(i, constants[label(i)]) over [begin, end), as sum_lanes takes it.
  template <class Term>
  double sum_with(Span<const double> constants, Offset begin, Offset end, Term term) const {
    double sum = 0;
    for (const Run& run : runs(begin, end)) {
      sum += sum_lanes(run.begin, run.end,
                       [term, constant = constants[run.component]](Offset i)
                           LAPGRAPH_INLINE { return term(i, constant); });
    }
    return sum;
  }

  /// The mass-weighted mean of value(i) on each component; the plain mean on one with no mass.
  template <class Value>
  void means(Value value, Buffer<double>& out, const Execution& execution) const {
    sum_each([value, share = share_.data()](Offset i)
                 LAPGRAPH_INLINE { return share[i] * value(i); },
             out, execution);
  }

  /// Takes its means out of x, and leaves them in `sums`.
  void centre(double* x, Buffer<double>& sums, const Execution& execution) const {
    means([x](Offset i) { return x[i]; }, sums, execution);
    for_each_index(execution, share_.size(), [&](Offset i) { x[i] -= sums[label(i)]; });
  }

  /// Makes b sum to zero on each component, by taking away what a constant x accounts for.
  /// Leaves the former sums in `sums`.
  void balance(double* b, Buffer<double>& sums, const Execution& execution) const {
    sum_each([b](Offset i) { return b[i]; }, sums, execution);
    for_each_index(execution, share_.size(), [&](Offset i) { b[i] -= share_[i] * sums[label(i)]; });
  }

 private:
  /// sums[c] = the sum of term(i) over the nodes of component c.
  template <class Term>
  void sum_each(Term term, Buffer<double>& sums, const Execution& execution) const {
    sums.assign(components_->count(), 0);
    double* parts = sums.spare(runs_.size());
    parallel_for(execution, share_.size(), light_block, [&](Offset begin, Offset end, int) {
      for (const Run& run : runs(begin, end)) {
        parts[&run - runs_.data()] = sum_lanes(run.begin, run.end, term);
      }
    });
    for (Offset r = 0; r < runs_.size(); ++r) sums[runs_[r].component] += parts[r];
  }

  const Components* components_ = nullptr;
  Buffer<double> share_;  ///< Each node's part of its component's mass.
  Buffer<double> mass_;
  Buffer<Run> runs_;
  Buffer<Node> first_run_;  ///< Of each chunk.
};

}  // namespace lapgraph::detail
