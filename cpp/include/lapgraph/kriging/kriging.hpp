// Ordinary kriging by patches. One factor serves every query in a box, and overlapping boxes are
// blended by smooth weights, so the surface has no crease and depends on no other query.
#pragma once

#include <memory>
#include <optional>

#include "lapgraph/kriging/boxes.hpp"
#include "lapgraph/kriging/local_model.hpp"

namespace lapgraph {

/// The sizes of the patches.
struct PatchSizes {
  Offset exact;          ///< Up to this many sites make one patch, which is exact kriging.
  Offset sites;          ///< In a box, at most.
  Offset sources;        ///< Of a box of the usual width.
  Offset most_sources;   ///< Wider boxes lie in gaps, are few, and get up to this many.
  Offset error_sources;  ///< For the variance, and for adapting the model.

  static PatchSizes for_dimension(int dims) {
    return dims <= 3 ? PatchSizes{512, 64, 112, 400, 64} : PatchSizes{1536, 160, 512, 512, 256};
  }
};

/// Tables hold one row after another. Threads may share it: a patch is solved when it is first
/// needed, and kept while there is room.
class Kriging {
 public:
  /// `values` has `columns` numbers for each row of the cells, whose noise has the variance
  /// `noise` over the weight. Each patch adapts the model to the first `outputs` of them, if any.
  Kriging(std::shared_ptr<const Cells> cells, Span<const double> values, Offset columns,
          Offset outputs, const Variogram& variogram, double noise, const PatchSizes& sizes)
      : cells_(std::move(cells)),
        columns_(columns),
        outputs_(std::min(outputs, detail::panel_width)),
        variogram_(variogram),
        noise_(noise),
        sizes_(sizes),
        means_(cells_->means(values, columns)),
        boxes_(*cells_, cells_->size() <= sizes.exact ? cells_->size() : sizes.sites),
        surfaces_(static_cast<std::size_t>(boxes_.size())),
        systems_(surfaces_.size()) {
    require(noise > 0 && noise < infinity, "the noise must be positive and finite");
    require(outputs >= 0 && outputs <= columns, "the outputs must be among the columns");
    require(std::min({sizes.sites, sizes.sources, sizes.error_sources}) >= 2 &&
                sizes.sources <= sizes.most_sources &&
                std::max({sizes.exact, sizes.most_sources, sizes.error_sources}) <= 16384,
            "a patch must have from 2 to 16,384 sources");
    for (Offset b = 0; b < boxes_.size(); ++b) usual_width_ += log_width(b);
    usual_width_ /= static_cast<double>(boxes_.size());
  }

  const Cells& cells() const { return *cells_; }
  Offset columns() const { return columns_; }
  Offset boxes() const { return boxes_.size(); }

  /// Writes `columns()` predictions for each point.
  void predict(Span<const double> points, Span<double> out, const Execution& execution = {}) const {
    blend(points, out, columns_, execution, [&](Offset box, Batch& batch) {
      std::optional<Surface> spare;
      const Surface& patch = kept(surfaces_, box, spare, [&] { return solve(box); });
      const Offset rows = patch.points.size();
      batch.each_panel(patch.points, patch.variogram, [&](double* panel) {
        for (Offset c = 0; c < columns_; c += 4) {
          const Offset lane = c % detail::panel_width;
          double found[4][detail::panel_width];
          vectorized([&]() LAPGRAPH_INLINE {
            detail::PanelRow sums[4] = {};
            detail::subtract_product(sums, &patch.coefficients[(c - lane) * rows + lane], panel,
                                     rows);
            for (int r = 0; r < 4; ++r)
              (sums[r] + detail::PanelRow::all(patch.constants[c + r])).store(found[r]);
          });
          for (Offset r = 0; r < std::min<Offset>(4, columns_ - c); ++r) batch.add(c + r, found[r]);
        }
      });
    });
  }

  /// Writes the variance of the surface's error at each point, under the model as it was given.
  void variances(Span<const double> points, Span<double> out,
                 const Execution& execution = {}) const {
    blend(points, out, 1, execution, [&](Offset box, Batch& batch) {
      std::optional<Factored> spare;
      const Factored& patch = kept(systems_, box, spare,
                                   [&] { return factor(box, sizes_.error_sources, {variogram_}); });
      batch.each_panel(patch.sources.points, variogram_, [&](double* panel) {
        double found[detail::panel_width];
        patch.system.variances(panel, batch.to_centre(variogram_)).store(found);
        for (double& each : found) each = std::max(each, 0.0);
        batch.add(0, found);
      });
    });
  }

  /// Writes the weight of every row of the cells in the prediction at each point.
  void weights(Span<const double> points, Span<double> out, const Execution& execution = {}) const {
    weigh(points, out, cells_->size(), execution, [&](Node, Cells::Cell cell, auto add) {
      for (Node site = cell.begin; site < cell.end; ++site) add(cells_->order()[site], site);
    });
  }

  /// Writes the weight of one given row of the cells in the prediction at each point.
  void leverages(Span<const double> points, Span<const Node> rows, Span<double> out,
                 const Execution& execution = {}) const {
    require(rows.size() == out.size(), "there must be one row for each point");
    for (const Node row : rows) require(row >= 0 && row < cells_->size(), "rows must be sites");
    const Buffer<Node> rank = inverse_permutation(cells_->order());
    weigh(points, out, 1, execution, [&](Node point, Cells::Cell cell, auto add) {
      const Node site = rank[rows[point]];
      if (cell.begin <= site && site < cell.end) add(0, site);
    });
  }

 private:
  struct Factored {
    detail::Sources sources;
    detail::System system;

    Offset numbers() const { return system.rows() * system.rows() / 2; }
  };

  /// All that a prediction needs of a patch. See System::solve.
  struct Surface {
    detail::PointPanels points;
    Variogram variogram;
    detail::Aligned coefficients;
    Buffer<double> constants;

    Offset numbers() const { return coefficients.size(); }
  };

  /// The queries in one box, which go through it eight at a time.
  struct Batch {
    /// Calls use(panel) with the semivariances between the sources and each eight queries.
    template <class Use>
    void each_panel(const detail::PointPanels& sources, const Variogram& variogram, Use use) {
      const detail::Aligned panel(sources.size() * detail::panel_width);
      for (first = 0; first < rows.size(); first += detail::panel_width) {
        for (Offset i = 0; i < lanes(); ++i) targets.set(i, points + rows[first + i] * dims, 0);
        sources.semivariances(variogram, targets.panel(0), sources.size(), panel.data());
        use(panel.data());
        if (polled && sources.size() > 256) polled->poll();
      }
    }
    Offset lanes() const { return std::min(detail::panel_width, rows.size() - first); }
    const double* to_centre(const Variogram& variogram) {
      targets.to_centre(variogram, centre);
      return centre;
    }
    /// Adds a query's result in this box to the blend.
    void add(Offset lane, Offset column, double value) const {
      out[rows[first + lane] * columns + column] += shares[first + lane] * value;
    }
    void add(Offset column, const double* values) const {
      for (Offset lane = 0; lane < lanes(); ++lane) add(lane, column, values[lane]);
    }

    const double* points;
    Offset dims;
    Span<const Node> rows;
    const double* shares;
    double* out;
    Offset columns;
    detail::PointPanels targets;
    const Execution* polled;
    Offset first = 0;
    double centre[detail::panel_width] = {};
  };

  /// Calls visit(box, batch) for each box with queries, and divides by the sum of their weights.
  /// Each query meets its boxes in one order, whatever the threads and the other queries.
  template <class Visit>
  void blend(Span<const double> points, Span<double> out, Offset columns,
             const Execution& execution, Visit visit) const {
    const int dims = cells_->dims();
    const Offset count = points.size() / dims;
    require(count * dims == points.size() && count <= max_nodes && out.size() == count * columns,
            "there must be a row of coordinates and of output for each point");
    for (const double x : points) require(std::abs(x) <= max_coordinate, "points must be finite");
    Buffer<Node> all(count);
    Buffer<double> total(count);
    std::iota(all.begin(), all.end(), 0);
    const Offset most = std::clamp<Offset>(count / (4 * execution.workers() - 3), 64, 1 << 15);
    const Buffer<Offset> ends = boxes_.group(points.data(), all, most);
    parallel_for(execution, ends.size(), 1, [&](Offset group, Offset, int worker) {
      const Offset begin = group ? ends[group - 1] : 0;
      const Span<const Node> own(&all[begin], ends[group] - begin);
      for (const Node row : own) total[row] = 0, std::fill_n(&out[row * columns], columns, 0);
      Buffer<Node> stack;
      Buffer<double> shares(own.size());
      boxes_.route(points.data(), own, stack, [&](Offset box, Span<Node> rows) {
        Offset inside = 0;
        for (const Node row : rows) {
          total[row] += shares[inside] = boxes_.weight(box, &points[Offset{row} * dims]);
          rows[inside] = row, inside += shares[inside] > 0;
        }
        if (worker == 0) execution.poll();
        Batch batch{
            points.data(), dims,    {rows.data(), inside},      shares.data(),
            out.data(),    columns, {boxes_.box(box), dims, 1}, worker == 0 ? &execution : nullptr};
        if (inside) visit(box, batch);
      });
      for (const Node row : own) {
        for (Offset c = 0; c < columns; ++c) out[row * columns + c] /= total[row];
      }
    });
  }

  /// Calls share(point, source, add) for each pair, where add(column, site) blends that site's
  /// part of the source's weight into a column of the output.
  template <class Share>
  void weigh(Span<const double> points, Span<double> out, Offset columns,
             const Execution& execution, Share share) const {
    blend(points, out, columns, execution, [&](Offset box, Batch& batch) {
      const detail::LocalModel model = local_model(box);
      const Factored patch = factor(box, sources_of(box), model);
      batch.each_panel(patch.sources.points, model.variogram, [&](double* panel) {
        patch.system.weigh(panel, batch.to_centre(model.variogram));
        for (Offset j = 0; j < patch.sources.count(); ++j) {
          const Cells::Cell cell = patch.sources.cells[j];
          for (Offset lane = 0; lane < batch.lanes(); ++lane) {
            share(batch.rows[batch.first + lane], cell, [&](Offset column, Node site) {
              const double part = cells_->weight({site, site + 1, 0}) / cells_->weight(cell);
              batch.add(lane, column, part * panel[j * detail::panel_width + lane]);
            });
          }
        }
      });
    });
  }

  double log_width(Offset box) const {
    const Box bounds = boxes_.box(box);
    return std::log(1e-150 + max_over(0, cells_->dims(),
                                      [&](Offset k) { return bounds.high[k] - bounds.low[k]; }));
  }

  Offset sources_of(Offset box) const {
    const double wanted = static_cast<double>(sizes_.sources) *
                          std::exp(TUNE("GROW", 0.7) * (log_width(box) - usual_width_));
    const auto count =
        static_cast<Offset>(std::min(wanted, static_cast<double>(sizes_.most_sources)));
    return round_up(std::max(count, sizes_.sources), detail::panel_width);
  }

  detail::LocalModel local_model(Offset box) const {
    if (outputs_ == 0 || boxes_.size() == 1) return {variogram_};
    const detail::Sources sources(*cells_, boxes_.box(box), sizes_.error_sources);
    const detail::Aligned values(sources.rows() * detail::panel_width);
    sources.gather(*cells_, means_, columns_, 0, values.data());
    return detail::adapt(*cells_, sources, boxes_.box(box), variogram_, noise_, values.data(),
                         outputs_);
  }

  Factored factor(Offset box, Offset most, const detail::LocalModel& model) const {
    detail::Sources sources(*cells_, boxes_.box(box),
                            boxes_.size() == 1 ? std::max(most, sizes_.exact) : most);
    detail::System system(*cells_, sources, {*cells_, sources, model.variogram}, noise_,
                          model.nugget);
    return {std::move(sources), std::move(system)};
  }

  Surface solve(Offset box) const {
    const detail::LocalModel model = local_model(box);
    Factored patch = factor(box, sources_of(box), model);
    const Offset rows = patch.sources.rows(), padded = round_up(columns_, detail::panel_width);
    detail::Aligned coefficients(rows * padded);
    Buffer<double> constants(padded);
    for (Offset first = 0; first < padded; first += detail::panel_width) {
      patch.sources.gather(*cells_, means_, columns_, first, &coefficients[first * rows]);
      patch.system.solve(&coefficients[first * rows]).store(&constants[first]);
    }
    return {std::move(patch.sources.points), model.variogram, std::move(coefficients),
            std::move(constants)};
  }

  /// A box's patch from the cache, or else made, and held by `spare` if the cache is full.
  template <class Patch, class Make>
  const Patch& kept(const std::vector<Lazy<Patch>>& cache, Offset box, std::optional<Patch>& spare,
                    Make make) const {
    const Lazy<Patch>& slot = cache[static_cast<std::size_t>(box)];
    if (const Patch* found = slot.find()) return *found;
    spare.emplace(make());
    if (room_.fetch_sub(spare->numbers()) <= 0) return *spare;
    return slot.get([&] { return std::move(*spare); });
  }

  std::shared_ptr<const Cells> cells_;
  Offset columns_, outputs_;
  Variogram variogram_;
  double noise_;
  PatchSizes sizes_;
  Buffer<double> means_;
  detail::Boxes boxes_;
  double usual_width_ = 0;  // The mean of the logarithms.
  std::vector<Lazy<Surface>> surfaces_;
  std::vector<Lazy<Factored>> systems_;
  mutable std::atomic<Offset> room_{Offset{1} << 24};
};

}  // namespace lapgraph
