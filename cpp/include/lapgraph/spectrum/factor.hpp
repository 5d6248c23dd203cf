// A sparse Cholesky factor of a Laplacian plus a positive diagonal, for many vectors at once.
#pragma once

#include "lapgraph/core/graph.hpp"
#include "lapgraph/spectrum/lanes.hpp"
#include "lapgraph/spectrum/minimum_degree.hpp"

namespace lapgraph {

/// Factors L / scale + diag(ground), seen as a graph with one more node, the ground. Eliminating a
/// node shares out its edges among its neighbours, and its pivot is the sum of those edges. Nothing
/// is ever subtracted, so every entry is right to rounding however widely the weights vary.
///
/// Vectors are in the order of elimination. Immutable, so threads may share it.
class Factor {
 public:
  /// The vectors that one solve takes.
  static constexpr int width = 16;
  using Row = Lanes<double, width>;

  /// `ground` is positive, and in node order. `plan` is for this graph.
  Factor(const Graph& graph, double scale, Span<const double> ground, const Elimination& plan,
         const Execution& execution = {})
      : order_(Span<const Node>(plan.order)), inverse_pivots_(order_.size()) {
    require(size() == graph.n_nodes() && size() == ground.size(), "sizes must agree");
    const Buffer<Node> place = inverse_permutation(order_, execution);
    Buffer<Node> last_front(size(), -1), slot(size());  // For each place: its row in that front.
    shares_.reserve(static_cast<Offset>(1.5 * plan.cost.entries));
    std::vector<Front> waiting;
    for (const auto [begin, end, subtree] : plan.groups) {
      auto children = waiting.end();
      while (children != waiting.begin() && children[-1].places[0] >= subtree) --children;

      Front front{end - begin, {}, {}};
      const auto include = [&, first = begin](Node p) {
        if (p >= first && std::exchange(last_front[p], first) != first) front.places.push_back(p);
      };
      for (Node p = begin; p < end; ++p) include(p);
      for (Node p = begin; p < end; ++p) {
        for (const Node j : graph.neighbors(order_[p])) include(place[j]);
      }
      for (auto child = children; child != waiting.end(); ++child) {
        for (const Node p : child->places) include(p);
      }
      std::sort(front.places.begin() + front.own, front.places.end());
      for (Node k = 0; k < front.ground(); ++k) slot[front.places[k]] = k;

      front.edges.assign(front.ground() * front.stride(), 0.0);
      for (Node p = begin; p < end; ++p) {
        const Node i = order_[p];
        double* const row = front[p - begin];
        for (Offset e = 0; e < graph.neighbors(i).size(); ++e) {
          const Node other = place[graph.neighbors(i)[e]];
          if (other > p) row[slot[other]] = (graph.weighted() ? graph.weights(i)[e] : 1) / scale;
        }
        row[front.ground()] = ground[i];
      }
      for (auto child = children; child != waiting.end(); ++child) child->add_to(front, slot);
      waiting.erase(children, waiting.end());
      eliminate(front, execution);
      waiting.push_back(std::move(front));
    }
  }

  Offset size() const { return order_.size(); }
  /// The node at each place.
  Span<const Node> order() const { return order_; }

  /// Overwrites the right-hand sides, `width` numbers for each place, with the solutions.
  void solve(double* x, const Execution& execution = {}) const {
    const Offset n_groups = groups_.size(), stretch = 256;
    for (Offset from = 0; from < n_groups; from += stretch) {
      execution.poll();
      vectorized([=]() LAPGRAPH_INLINE {
        for (Offset g = from; g < std::min(from + stretch, n_groups); ++g) forward(groups_[g], x);
      });
    }
    for (Offset to = n_groups; to > 0; to -= stretch) {
      execution.poll();
      vectorized([=]() LAPGRAPH_INLINE {
        for (Offset g = to - 1; g >= std::max<Offset>(to - stretch, 0); --g)
          backward(groups_[g], x);
      });
    }
  }

 private:
  /// A group's part of the factor: a row of `own` shares for each place of its front.
  struct Group {
    Offset own, rows;
    Offset places, shares;  ///< Where they start.
  };

  /// The edges among a group, its later neighbours and the ground, above the diagonal of a matrix.
  struct Front {
    Node own;  ///< The size of the group, whose places come first.
    Buffer<Node> places;
    Buffer<double> edges;

    Offset ground() const { return places.size(); }
    Offset stride() const { return round_up(ground() + 1, width); }
    double* operator[](Offset row) { return edges.data() + row * stride(); }

    /// Hands on the edges that are left once the group is gone.
    void add_to(Front& parent, const Buffer<Node>& slot) {
      for (Offset a = own; a < ground(); ++a) {
        double *const from = (*this)[a], *const to = parent[slot[places[a]]];
        for (Offset b = a + 1; b < ground(); ++b) to[slot[places[b]]] += from[b];
        to[parent.ground()] += from[ground()];
      }
    }
  };

  /// Returns first + term(0) + ... + term(count - 1), two at a time so that the additions overlap.
  template <class Term>
  LAPGRAPH_INLINE static Row add_terms(const Row& first, Offset count, Term term) {
    Row sum = first;
    for (Offset k = 0; k + 1 < count; k += 2) sum = sum + (term(k) + term(k + 1));
    if (count % 2 != 0) sum = sum + term(count - 1);
    return sum;
  }

  /// Each row of the front takes its share of the rows of the group before it.
  void eliminate(Front& front, const Execution& execution) {
    const Offset own = front.own, stride = front.stride();
    double* const inverse = inverse_pivots_.data() + front.places[0];
    const double* const edges = front[0];
    for (Offset j = 0; j < front.ground(); ++j) {
      if (j % 32 == 16) execution.poll();
      const Offset before = std::min(j, own);
      shares_.resize(shares_.size() + own);
      double *const shares = shares_.end() - own, *const row = front[j];
      for (Offset p = 0; p < before; ++p) shares[p] = edges[p * stride + j] * inverse[p];
      vectorized([=]() LAPGRAPH_INLINE {
        for (Offset k = (j + 1) / width * width; k < stride; k += width) {
          const auto term = [=](Offset p) LAPGRAPH_INLINE {
            return shares[p] * Row::load(edges + p * stride + k);
          };
          add_terms(Row::load(row + k), before, term).store(row + k);
        }
      });
      if (j < own) inverse[j] = 1 / std::accumulate(row + j + 1, row + front.ground() + 1, 0.0);
    }
    groups_.push_back({own, front.ground(), places_.size(), shares_.size() - own * front.ground()});
    places_.append(front.places);
  }

  LAPGRAPH_INLINE void forward(const Group& group, double* x) const {
    const Node* const places = places_.data() + group.places;
    const double* const own = x + Offset{places[0]} * width;
    for (Offset j = 1; j < group.rows; ++j) {
      const double* const shares = shares_.data() + group.shares + j * group.own;
      const auto term = [=](Offset p)
                            LAPGRAPH_INLINE { return shares[p] * Row::load(own + p * width); };
      double* const row = x + Offset{places[j]} * width;
      add_terms(Row::load(row), std::min(j, group.own), term).store(row);
    }
  }

  LAPGRAPH_INLINE void backward(const Group& group, double* x) const {
    const Node* const places = places_.data() + group.places;
    for (Offset p = group.own - 1; p >= 0; --p) {
      const double* const shares = shares_.data() + group.shares + p;
      const auto term = [=, last = group.rows - 1, stride = group.own](Offset k) LAPGRAPH_INLINE {
        return shares[(last - k) * stride] * Row::load(x + Offset{places[last - k]} * width);
      };
      double* const row = x + Offset{places[p]} * width;
      add_terms(inverse_pivots_[places[p]] * Row::load(row), group.rows - 1 - p, term).store(row);
    }
  }

  Buffer<Node> order_, places_;
  Buffer<Group> groups_;
  Buffer<double> inverse_pivots_, shares_;
};

}  // namespace lapgraph
