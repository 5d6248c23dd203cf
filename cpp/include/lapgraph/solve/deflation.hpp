// Taking the constant out of each component.
#pragma once

#include "lapgraph/core/graph.hpp"

namespace lapgraph::detail {

/// L is blind to a constant on a component, so (M + rho L) x = b fixes the mass-weighted mean of x
/// there in closed form. The iteration works on the rest alone. That is what keeps it right for a
/// huge rho, and lets it treat a singular Laplacian like any other matrix.
class Deflation {
 public:
  Deflation() = default;
  Deflation(const Components& components, Span<const double> mass, const Execution& execution)
      : components_(&components), share_(mass.size()) {
    const Buffer<Node>&size = components.size, &label = components.label;
    largest_ = static_cast<Node>(std::max_element(size.begin(), size.end()) - size.begin());
    for (Node i = 0; i < label.size() && size.size() > 1; ++i) {
      if (label[i] != largest_) others_.push_back(i);
    }
    sum_each([&](Offset i) { return mass[i]; }, mass_, execution);
    for_each_index(execution, mass.size(), [&](Offset i) {
      share_[i] = mass_[label[i]] > 0 ? mass[i] / mass_[label[i]] : 1.0 / size[label[i]];
    });
  }

  const Components& components() const { return *components_; }
  Node label(Offset node) const { return components_->label[node]; }
  /// The total of each component.
  Span<const double> mass() const { return mass_; }

  /// sums[c] = the sum of term(i) over the nodes of component c.
  template <class Term>
  void sum_each(Term&& term, Buffer<double>& sums, const Execution& execution) const {
    sums.assign(components_->count(), 0);
    sums[largest_] = others_.empty() ? sum_over(execution, share_.size(), term)
                                     : sum_over(execution, share_.size(), [&](Offset i) {
                                         return label(i) == largest_ ? term(i) : 0;
                                       });
    for (const Node i : others_) sums[label(i)] += term(i);
  }

  /// The mass-weighted mean of x on each component; the plain mean on one with no mass.
  void means(const double* x, Buffer<double>& out, const Execution& execution) const {
    sum_each([&](Offset i) { return share_[i] * x[i]; }, out, execution);
  }

  /// Makes b sum to zero on each component, by taking away what a constant x accounts for.
  /// Leaves the former sums in `sums`.
  void balance(double* b, Buffer<double>& sums, const Execution& execution) const {
    sum_each([&](Offset i) { return b[i]; }, sums, execution);
    for_each_index(execution, share_.size(), [&](Offset i) { b[i] -= share_[i] * sums[label(i)]; });
  }

 private:
  const Components* components_ = nullptr;
  Buffer<double> share_;  ///< Each node's part of its component's mass.
  Buffer<double> mass_;
  Node largest_ = 0;     ///< Summed on threads.
  Buffer<Node> others_;  ///< The nodes of all other components.
};

}  // namespace lapgraph::detail
