// A sparse Cholesky factor of a Laplacian plus a diagonal.
#pragma once

#include "lapgraph/core/graph.hpp"
#include "lapgraph/core/lanes.hpp"
#include "lapgraph/solve/minimum_degree.hpp"

namespace lapgraph {

/// Factors rho L + diag(ground), seen as a graph with one more node, the ground. Eliminating a
/// node shares out its edges among its neighbours, and its pivot is the sum of those edges. Nothing
/// is ever subtracted, so every entry is right to rounding however widely the weights vary.
///
/// Vectors are in the order of elimination. Immutable, so threads may share it.
class Factor {
 public:
  /// `ground` is in node order, and `plan` is for this graph. The last node of each component gets
  /// more of it: `anchor` times the least pivot there. That must be positive where there is none.
  Factor(const Graph& graph, double rho, Span<const double> ground, double anchor,
         const Elimination& plan, const Execution& execution = {})
      : order_(Span<const Node>(plan.order)), inverse_pivots_(order_.size()) {
    require(size() == graph.n_nodes() && size() <= ground.size(), "sizes must agree");
    const Buffer<Node> place = inverse_permutation(order_, execution);
    const Buffer<Burden> burdens = eliminate_leaves(graph, rho, ground, plan.stalks, place);
    Buffer<Node> last_front(size(), -1), slot(size());  // For each place: its row in that front.
    shares_.reserve(static_cast<Offset>(1.5 * plan.cost.entries));
    std::vector<Front> fronts;  // A stack of those that wait, and above it spares.
    Offset waiting = 0;
    Front front;
    for (const auto [begin, end, subtree] : plan.groups) {
      if (begin % 256 == 0) execution.poll();
      if (waiting == static_cast<Offset>(fronts.size())) fronts.emplace_back();
      Front *const top = fronts.data() + waiting, *children = top;
      while (children != fronts.data() && children[-1].places[0] >= subtree) --children;

      front.own = end - begin;
      front.places.clear();
      front.least = std::numeric_limits<double>::max();
      const auto include = [&, first = begin](Node p) {
        if (p >= first && std::exchange(last_front[p], first) != first) front.places.push_back(p);
      };
      for (Node p = begin; p < end; ++p) include(p);
      for (Node p = begin; p < end; ++p) {
        for (const Node j : graph.neighbors(order_[p])) include(place[j]);
      }
      for (auto child = children; child != top; ++child) {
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
          if (other > p) row[slot[other]] = rho * (graph.weighted() ? graph.weights(i)[e] : 1);
        }
        row[front.ground()] = burdens[p].ground;
        front.least = std::min(front.least, burdens[p].least);
      }
      for (auto child = children; child != top; ++child) child->add_to(front, slot);
      eliminate(front, anchor, execution);
      std::swap(*children, front);
      waiting = children - fronts.data() + (children->own < children->ground());
    }
  }

  Offset size() const { return order_.size(); }
  /// The node at each place.
  Span<const Node> order() const { return order_; }

  /// Overwrites the right-hand sides, W numbers for each place, with the solutions.
  template <int W>
  void solve(double* x, const Execution& execution = {}) const {
    const auto each = [&](Offset count, Offset stretch, auto step) {
      for (Offset begin = 0; begin < count; begin += stretch) {
        execution.poll();
        vectorized([=]() LAPGRAPH_INLINE {
          for (Offset k = begin; k < std::min(begin + stretch, count); ++k) step(k);
        });
      }
    };
    const Offset n_leaves = leaves_.size(), n_groups = groups_.size();
    each(n_leaves, light_block, [=](Offset p) LAPGRAPH_INLINE {
      const auto [stem, share] = leaves_[p];
      LAPGRAPH_LANES
      for (int c = 0; c < W; ++c) x[stem * W + c] += share * x[p * W + c];
    });
    each(n_groups, 256, [=](Offset g) LAPGRAPH_INLINE { forward<W>(groups_[g], x); });
    each(n_groups, 256,
         [=](Offset g) LAPGRAPH_INLINE { backward<W>(groups_[n_groups - 1 - g], x); });
    each(n_leaves, light_block, [=](Offset k) LAPGRAPH_INLINE {
      const Offset p = n_leaves - 1 - k;
      const auto [stem, share] = leaves_[p];
      const double inverse = inverse_pivots_[p];
      LAPGRAPH_LANES
      for (int c = 0; c < W; ++c) x[p * W + c] = inverse * x[p * W + c] + share * x[stem * W + c];
    });
  }

 private:
  static constexpr int width = 16;

  struct Leaf {
    Offset stem;  ///< The place that it hangs on.
    double share;
  };
  /// A place's edge to the ground, and the least pivot, of all the leaves that hang on it.
  struct Burden {
    double ground, least;
  };

  /// A group's part of the factor: a row of `own` shares for each place of its front.
  struct Group {
    Offset own, rows;
    Offset places, shares;  ///< Where they start.
  };

  /// The edges among a group, its later neighbours and the ground, above the diagonal of a matrix.
  struct Front {
    Node own = 0;      ///< The size of the group, whose places come first.
    double least = 0;  ///< Of the pivots so far in its subtree.
    Buffer<Node> places;
    Buffer<double> edges;

    Offset ground() const { return places.size(); }
    Offset stride() const { return ground() + 1; }
    double* operator[](Offset row) { return edges.data() + row * stride(); }

    /// Hands on the edges that are left once the group is gone.
    void add_to(Front& parent, const Buffer<Node>& slot) {
      parent.least = std::min(parent.least, least);
      for (Offset a = own; a < ground(); ++a) {
        double *const from = (*this)[a], *const to = parent[slot[places[a]]];
        for (Offset b = a + 1; b < ground(); ++b) to[slot[places[b]]] += from[b];
        to[parent.ground()] += from[ground()];
      }
    }
  };

  /// Returns first + term(0) + ... + term(count - 1), two at a time so that the additions overlap.
  template <class Row, class Term>
  LAPGRAPH_INLINE static Row add_terms(const Row& first, Offset count, Term term) {
    Row sum = first;
    for (Offset k = 0; k + 1 < count; k += 2) sum = sum + (term(k) + term(k + 1));
    if (count % 2 != 0) sum = sum + term(count - 1);
    return sum;
  }

  Buffer<Burden> eliminate_leaves(const Graph& graph, double rho, Span<const double> ground,
                                  Span<const Offset> stalks, Span<const Node> place) {
    const Rows<>& rows = graph.adjacency();
    Buffer<Burden> burdens(size());
    for (Offset p = 0; p < size(); ++p)
      burdens[p] = {ground[order_[p]], std::numeric_limits<double>::max()};
    leaves_.resize(stalks.size());
    for (Offset p = 0; p < stalks.size(); ++p) {  // Apart, so that the cache misses overlap.
      leaves_[p] = {place[rows.columns[stalks[p]]],
                    rho * (graph.weighted() ? rows.values[stalks[p]] : 1)};
    }
    for (Offset p = 0; p < stalks.size(); ++p) {
      auto& [stem, share] = leaves_[p];
      const double pivot = share + burdens[p].ground;
      share *= inverse_pivots_[p] = 1 / std::max(pivot, 1e-300);
      burdens[stem].ground += share * burdens[p].ground;
      burdens[stem].least = std::min({burdens[stem].least, burdens[p].least, pivot});
    }
    return burdens;
  }

  /// Each row of the front takes its share of the rows of the group before it.
  void eliminate(Front& front, double anchor, const Execution& execution) {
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
        using Row = Lanes<double, width>;
        // From the end of the row. What spills over its diagonal is never read.
        Offset k = stride - width;
        for (; k >= 0 && k + width > j + 1; k -= width) {
          const auto term = [=](Offset p) LAPGRAPH_INLINE {
            return shares[p] * Row::load(edges + p * stride + k);
          };
          add_terms(Row::load(row + k), before, term).store(row + k);
        }
        for (Offset p = 0; k + width > j + 1 && p < before; ++p) {
          for (Offset a = j + 1; a < k + width; ++a) row[a] += shares[p] * edges[p * stride + a];
        }
      });
      if (j >= own) continue;
      const double more = j + 1 == front.ground() ? anchor * front.least : 0;
      const double pivot = std::accumulate(row + j + 1, row + front.ground() + 1, more);
      front.least = std::min(front.least, pivot);
      inverse[j] = 1 / std::max(pivot, 1e-300);
    }
    groups_.push_back({own, front.ground(), places_.size(), shares_.size() - own * front.ground()});
    places_.append(front.places);
  }

  template <int W>
  LAPGRAPH_INLINE void forward(const Group& group, double* x) const {
    const Node* const places = places_.data() + group.places;
    const double* const own = x + Offset{places[0]} * W;
    for (Offset j = 1; j < group.rows; ++j) {
      const double* const shares = shares_.data() + group.shares + j * group.own;
      const Offset count = std::min(j, group.own);
      double* const row = x + Offset{places[j]} * W;
      if constexpr (W == 1) {
        *row += sum_over(0, count, [=](Offset p) LAPGRAPH_INLINE { return shares[p] * own[p]; });
      } else {
        using Row = Lanes<double, W>;
        const auto term = [=](Offset p)
                              LAPGRAPH_INLINE { return shares[p] * Row::load(own + p * W); };
        add_terms(Row::load(row), count, term).store(row);
      }
    }
  }

  template <int W>
  LAPGRAPH_INLINE void backward(const Group& group, double* x) const {
    const Node* const places = places_.data() + group.places;
    const double* const shares = shares_.data() + group.shares;
    const double* const inverse = inverse_pivots_.data() + places[0];
    double* const own = x + Offset{places[0]} * W;
    const Offset last = group.rows - 1, stride = group.own;
    if constexpr (W == 1) {  // Along the rows of shares, since one vector is bound by reading them.
      for (Offset p = 0; p < stride; ++p) own[p] *= inverse[p];
      for (Offset j = last; j > 0; --j) {
        const double value = x[places[j]];
        const Offset count = std::min(j, stride);
        LAPGRAPH_LANES
        for (Offset p = 0; p < count; ++p) own[p] += shares[j * stride + p] * value;
      }
    } else {
      using Row = Lanes<double, W>;
      for (Offset p = stride - 1; p >= 0; --p) {
        const auto term = [=](Offset k) LAPGRAPH_INLINE {
          return shares[(last - k) * stride + p] * Row::load(x + Offset{places[last - k]} * W);
        };
        add_terms(inverse[p] * Row::load(own + p * W), last - p, term).store(own + p * W);
      }
    }
  }

  Buffer<Node> order_, places_;
  Buffer<Leaf> leaves_;
  Buffer<Group> groups_;
  Buffer<double> inverse_pivots_, shares_;
};

}  // namespace lapgraph
