// The predictions of a solved patch: a constant, less a sum of semivariances with its sources.
#pragma once

#include <vector>

#include "lapgraph/kriging/blending.hpp"

namespace lapgraph::detail {

/// A sum of terms, each times a coefficient for every column. See KrigingSystem::solve.
struct Expansion {
  /// The terms are the semivariances with the points, and then `further` ones.
  Expansion(PointPanels sources, Offset further, Offset columns)
      : points(std::move(sources)),
        rows(points.size() + further),
        constants(round_up(columns, panel_width), 0),
        coefficients(rows * constants.size()) {
    std::fill_n(coefficients.data(), coefficients.size(), 0);
  }

  double& coefficient(Offset row, Offset column) const {
    const Offset lane = column % panel_width;
    return coefficients[(column - lane) * rows + row * panel_width + lane];
  }

  /// Calls use(column, its eight values), from a panel of the terms at eight targets.
  template <class Use>
  void evaluate(const double* terms, Offset columns, Use use) const {
    for (Offset c = 0; c < columns; c += 4) {
      double found[4][panel_width];
      vectorized([&]() LAPGRAPH_INLINE {
        PanelRow sums[4] = {};
        subtract_product(sums, &coefficient(0, c), terms, rows);
        for (int r = 0; r < 4; ++r) (sums[r] + PanelRow::all(constants[c + r])).store(found[r]);
      });
      for (Offset r = 0; r < std::min<Offset>(4, columns - c); ++r) use(c + r, found[r]);
    }
  }

  PointPanels points;
  Offset rows;
  Buffer<double> constants;
  Aligned coefficients;  ///< A panel for each eight columns.
};

/// A wide box of a map has many sources and many queries. So it is cut into tiles, over each of
/// which the sum of the distant sources is smooth, and is replaced by a Chebyshev series. That is
/// good to about six digits, and is done however few the queries, so that none depends on another.
class Patch {
 public:
  /// `reach` is half the width of the box and its margins along each axis, or empty for no tiles.
  Patch(Expansion whole, const Variogram& variogram, Span<const double> reach)
      : whole_(std::move(whole)),
        variogram_(variogram),
        tiles_(reach.empty() ? 0 : across * across) {
    for (Offset k = 0; k < reach.size(); ++k) half_[k] = reach[k] / across;
  }

  /// Roughly, with the tiles that it may come to hold.
  Offset numbers() const { return whole_.coefficients.size() * (tiles_.empty() ? 2 : 20); }

  void predict(const Batch& batch) const {
    if (tiles_.empty()) return add(batch, outside);
    Buffer<Query> sorted(batch.queries.size());
    Buffer<int> tile(sorted.size());
    Offset ends[outside + 2] = {};
    for (Offset i = 0; i < sorted.size(); ++i)
      ++ends[1 + (tile[i] = tile_of(batch, batch.queries[i]))];
    std::partial_sum(ends, ends + outside + 2, ends);
    for (Offset i = 0; i < sorted.size(); ++i) sorted[ends[tile[i]]++] = batch.queries[i];
    for (int t = 0; t <= outside; ++t) {
      Batch part = batch;
      const Offset begin = t ? ends[t - 1] : 0;
      part.queries = {sorted.data() + begin, ends[t] - begin};
      if (!part.queries.empty()) add(part, t);
    }
  }

 private:
  static constexpr int across = 6, outside = across * across;
  static constexpr int order = panel_width;  // Of the series along each axis.

  /// From the centre of the box, like the points.
  double centre(int tile, int axis) const {
    return (2 * (axis ? tile / across : tile % across) + 1 - across) * half_[axis];
  }

  int tile_of(const Batch& batch, const Query& query) const {
    int tile = 0;
    for (const int k : {1, 0}) {
      const double x = batch.point(query)[k] - (batch.box.low[k] + batch.box.high[k]) / 2;
      const double place = (x / half_[k] + across) / 2;
      if (!(place >= 0 && place < across)) return outside;
      tile = across * tile + static_cast<int>(place);
    }
    return tile;
  }

  void add(const Batch& batch, int tile) const {
    const auto make = [&] { return make_tile(tile, batch.columns); };
    const Expansion& sum =
        tile == outside ? whole_ : tiles_[static_cast<std::size_t>(tile)].get(make);
    const Aligned terms(sum.rows * panel_width);
    batch.for_each_octet([&](const Octet& octet) {
      const double* targets = octet.points.panel(0);
      sum.points.semivariances(variogram_, targets, sum.points.size(), terms.data());
      if (tile != outside) series(tile, targets, &terms[sum.points.size() * panel_width]);
      sum.evaluate(terms.data(), batch.columns,
                   [&](Offset c, const double* x) { octet.add(c, x); });
    });
  }

  /// Fills a panel with the products of Chebyshev polynomials at eight targets.
  void series(int tile, const double* targets, double* out) const {
    vectorized([&]() LAPGRAPH_INLINE {
      PanelRow along[2][order];
      for (const int k : {0, 1}) {
        const PanelRow x = (1 / half_[k]) * (PanelRow::load(targets + k * panel_width) -
                                             PanelRow::all(centre(tile, k)));
        along[k][0] = PanelRow::all(1), along[k][1] = x;
        for (int n = 2; n < order; ++n) along[k][n] = 2.0 * x * along[k][n - 1] - along[k][n - 2];
      }
      for (int n = 0; n < order * order; ++n) {
        (along[0][n % order] * along[1][n / order]).store(out + n * panel_width);
      }
    });
  }

  Expansion make_tile(int tile, Offset columns) const {
    Buffer<Offset> close, others;
    const double clearance = 1.5 * std::max(half_[0], half_[1]);
    for (Offset j = 0; j < whole_.points.size(); ++j) {
      double squared = whole_.points.at(j, 2);
      for (const int k : {0, 1}) {
        squared += std::pow(
            std::max(std::abs(whole_.points.at(j, k) - centre(tile, k)) - half_[k], 0.0), 2);
      }
      (squared < clearance * clearance ? close : others).push_back(j);
    }
    Expansion sum = part(close, order * order, columns);
    Expansion distant = part(others, 0, columns);
    std::copy(whole_.constants.begin(), whole_.constants.end(), distant.constants.begin());

    // The distant sum at the Chebyshev nodes, a line at a time, and its cosine transform.
    double wave[order][order], targets[3 * panel_width] = {};
    for (int n = 0; n < order * order; ++n) {
      wave[n / order][n % order] =
          std::cos(std::acos(-1.0) * (n / order) * (n % order + 0.5) / order);
    }
    const Aligned terms(distant.rows * panel_width);
    for (int line = 0; line < order; ++line) {
      for (int i = 0; i < order; ++i) {
        targets[i] = centre(tile, 0) + half_[0] * wave[1][i];
        targets[panel_width + i] = centre(tile, 1) + half_[1] * wave[1][line];
      }
      distant.points.semivariances(variogram_, targets, distant.rows, terms.data());
      distant.evaluate(terms.data(), columns, [&](Offset c, const double* values) {
        for (int m = 0; m < order; ++m) {
          const double mode =
              std::inner_product(values, values + order, wave[m], 0.0) * (m ? 2 : 1);
          for (int n = 0; n < order; ++n) {
            sum.coefficient(sum.points.size() + n * order + m, c) -=
                mode * wave[n][line] * (n ? 2 : 1) / (order * order);
          }
        }
      });
    }
    return sum;
  }

  Expansion part(Span<const Offset> sources, Offset further, Offset columns) const {
    Expansion sum(whole_.points.take(sources), further, columns);
    for (Offset i = 0; i < sources.size(); ++i) {
      for (Offset c = 0; c < columns; ++c)
        sum.coefficient(i, c) = whole_.coefficient(sources[i], c);
    }
    return sum;
  }

  Expansion whole_;
  Variogram variogram_;
  std::vector<Lazy<Expansion>> tiles_;
  double half_[2] = {};  // Of a tile's width.
};

}  // namespace lapgraph::detail
