// Gathering the sources of a few queries at a time, and solving for their weights.
#pragma once

#include "lapgraph/kriging/sources.hpp"
#include "lapgraph/kriging/system.hpp"

namespace lapgraph::detail {

/// One thread's scratch space.
template <class Pack>
class Batch {
  static constexpr int width = Pack::width;

 public:
  Batch(const Sources& sources, const HeldOut& held)
      : sources_(&sources),
        held_(held),
        sites_(sources.means.tree()),
        cells_(sources.means, sources.weights),
        system_(sources.n_sites + sources.n_cells, sources.means.tree().dims()),
        chosen_(width * system_.capacity(), 0),
        nearness_(width * system_.capacity(), 0),
        presence_(width * system_.capacity(), 0),
        values_(width * system_.capacity()),
        weights_(system_.capacity()) {}

  /// Calls visit(prediction) for each of the points [begin, end) of `queries`.
  template <class Visit>
  void predict(const KdTree& queries, Offset begin, Offset end, Visit& visit) {
    const Offset n_sites = sources_->n_sites, n_cells = sources_->n_cells;
    const Offset offered = sources_->weights.count;
    const Offset k = std::min<Offset>(n_sites + 1, sources_->means.tree().size());
    sites_.find_each(queries, begin, end, k, [&](Node query, const double* at) {
      query_[lane_] = queries.order()[query];
      roughness_[lane_] = 0;
      reach_[lane_] = sites_.kth_squared();
      taken_[lane_] = 0;
      // Among the data, two thirds as many sources do as well, at less than half the cost.
      const Neighbors& sites = sites_.found();
      const double ratio = nearest(sites) / (sites_.kth_squared() + 1e-300);
      const double among = std::clamp(2 - 10 * ratio, 0.0, 1.0);
      take(sites, edge_of(sites, n_sites, sites_.kth_squared(), among), 0, n_sites, at);
      if (n_cells > 0) {
        const Offset wanted = among == 1 && n_cells < offered ? fewer(n_cells) : n_cells;
        const Neighbors& cells =
            cells_.find(at, std::min(wanted + 1, offered), sites_.kth_squared());
        const double edge =
            wanted < n_cells ? cells_.kth() : edge_of(cells, n_cells, cells_.kth(), among);
        take(cells, edge, sources_->means.of_cell(0), n_cells, at);
      }
      if (++lane_ == width) flush(visit);
    });
    if (lane_ > 0) flush(visit);
  }

 private:
  template <class Visit>
  void flush(Visit& visit) {
    solve();
    for (int lane = 0; lane < lane_; ++lane) {
      const Offset first = lane * system_.capacity();
      for (Offset i = 0; i < taken_[lane]; ++i) weights_[i] = system_.weights()[i * width + lane];
      if (held_.row.empty()) restrain(lane);
      visit(Prediction{query_[lane], taken_[lane], &chosen_[first], weights_.data(),
                       &nearness_[first], system_.variance()[lane]});
    }
    lane_ = 0;
  }

  /// Lanes with fewer sources are padded with some that count for less than the last bit.
  void solve() {
    std::fill(taken_ + lane_, taken_ + width, 0);
    const Offset size = *std::max_element(taken_, taken_ + width);
    for (int lane = 0; lane < width; ++lane) {
      for (Offset slot = taken_[lane]; slot <= size; ++slot) leave_out(lane, slot);
    }
    const auto run = [&] {
      vectorized<Pack::bytes>(
          [&]() LAPGRAPH_INLINE { system_.solve(size, sources_->variogram, roughness_); });
    };
    run();
    if (held_.row.empty() && distrust(size)) run();
  }

  /// Sources that contradict the model, such as two tracks that disagree, would make a smooth
  /// surface overshoot. Gives them as much more noise as they show, and returns whether any did.
  bool distrust(Offset size) {
    constexpr double tolerated = 10;  // Times the mean square that the model expects.
    const Means& means = sources_->means;
    const Offset outputs = means.columns() - 1;
    double squares[width] = {};
    for (Offset c = 0; c < outputs; ++c) {
      std::fill_n(values_.data(), size * width, 0);
      for (int lane = 0; lane < lane_; ++lane) {
        const Offset* chosen = &chosen_[lane * system_.capacity()];
        for (Offset i = 0; i < taken_[lane]; ++i)
          values_[i * width + lane] = means.values(chosen[i])[c];
      }
      vectorized<Pack::bytes>([&]() LAPGRAPH_INLINE {
        system_.whiten(values_.data());
        (Pack::load(squares) + system_.dot(values_.data(), values_.data(), size)).store(squares);
      });
    }
    bool any = false;
    for (int lane = 0; lane < lane_; ++lane) {
      discord_[lane] = squares[lane] / static_cast<double>(outputs * system_.capacity());
      const double excess = discord_[lane] - tolerated;
      if (excess <= 0) continue;
      // At most the surface's own rise, so that the large values of skewed noise keep their weight.
      const double rise = sources_->variogram(reach_[lane]);
      system_.distrust(lane, std::min(excess * system_.variance()[lane] / 5, rise));
      any = true;
    }
    return any;
  }

  /// Moves the weights towards those of a plain average, until the prediction is within half the
  /// range of its sources beyond them; or less, as they contradict the model.
  void restrain(int lane) {
    const Means& means = sources_->means;
    const Offset first = lane * system_.capacity(), size = taken_[lane];
    const double* nearness = &nearness_[first];
    const double total = sum_over(0, size, [=](Offset i) { return nearness[i]; });
    double kept = 1;
    for (Offset c = 0; c + 1 < means.columns(); ++c) {
      const auto value = [&](Offset i) { return means.values(chosen_[first + i])[c]; };
      const double plain =
          sum_over(0, size, [&](Offset i) { return nearness[i] * value(i); }) / total;
      double low = 0, high = 0, step = 0;
      for (Offset i = 0; i < size; ++i) {
        const double away = value(i) - plain, faded = presence_[first + i] * away;
        low = std::min(low, faded), high = std::max(high, faded);
        step += weights_[i] * away;
      }
      const double margin = (high - low) / 2 / std::max(discord_[lane], 1.0);
      if (step != 0) kept = std::min(kept, std::clamp(step, low - margin, high + margin) / step);
    }
    for (Offset i = 0; kept < 1 && i < size; ++i) {
      weights_[i] += (1 - kept) * (nearness[i] / total - weights_[i]);
    }
  }

  void leave_out(int lane, Offset slot) {
    system_.set(lane, slot, {0, 1, -1, -1, 1});
    for (int axis = 0; axis < sources_->means.tree().dims(); ++axis) {
      system_.steps(axis)[slot * width + lane] = 0;
    }
  }

  static double nearest(const Neighbors& found) {
    return *std::min_element(found.squared.begin(), found.squared.end());
  }
  static double fourth(double x) { return (x * x) * (x * x); }
  static Offset fewer(Offset count) { return 2 * count / 3; }

  /// Where the first source that is left out lies: at `next`, after `count` of them, or, as `among`
  /// goes to 1, after fewer.
  double edge_of(const Neighbors& found, Offset count, double next, double among) {
    if (found.size() <= count) return infinity;
    if (among == 0) return next;
    return (1 - among) * next + among * kth_smallest(found.squared, fewer(count) + 1, scratch_);
  }

  /// Takes up to `count` of those found. The nearer ones are trusted fully, and the second half
  /// of the way less and less, up to the `edge`. Only if all lie on it are any taken from there.
  void take(const Neighbors& found, double edge, Offset origin, Offset count, const double* at) {
    const double first = nearest(found);
    const double trusted = edge == infinity ? edge : edge - (edge - first) / 2;
    // Far away, the sources are all but equally near, and a small step would swap them all.
    const double alike = edge == infinity ? 0 : edge / (edge - first + 1e-3 * edge + 1e-300);
    const double blur = origin > 0 ? 0 : fourth(alike / (8.0 * sources_->means.tree().dims()));
    const double per_fade = 1 / (edge - trusted), unit = sites_.kth_squared() + 1e-300;
    for (Offset i = 0; i < found.size() && count > 0; ++i) {
      const double squared = found.squared[i];
      if (squared >= edge && squared > first) continue;
      const double fade = squared <= trusted ? 0 : (squared - trusted) * per_fade;
      nearness_[lane_ * system_.capacity() + taken_[lane_]] =
          origin == 0 ? (1 - fade) * unit / (squared + 0.1 * unit) : 0;
      put(taken_[lane_]++, origin + found.points[i], fade, blur, at);
      --count;
    }
  }

  void put(Offset slot, Offset i, double fade, double blur, const double* at) {
    const Means& means = sources_->means;
    const Means::Mean& mean = means[i];
    const double lift = held_.lift(means, query_[lane_], i);
    chosen_[lane_ * system_.capacity() + slot] = i;
    presence_[lane_ * system_.capacity() + slot] = 1 - fade;
    if (lift < 0) return leave_out(lane_, slot);
    for (int axis = 0; axis < means.tree().dims(); ++axis) {
      system_.steps(axis)[slot * width + lane_] = (1 + lift) * (means.centre(i)[axis] - at[axis]);
    }
    const Offset cell = i - means.of_cell(0);
    // A source that others all but determine is lost at the least doubt, and one that brings news
    // only at a doubt near 1. The high power spares the first, and lets the second in gently.
    const double power = fourth(fade), rest = 1 - fade;
    const double doubt = 0.5 * power * power / (rest * rest + 1e-30) + blur;
    system_.set(lane_, slot,
                {mean.spread, (1 + lift) / mean.precision, 1.0 * mean.begin, mean.end - 1.0,
                 cell < 0 ? 0 : sources_->misfit[cell], doubt});
    if (cell >= 0 || mean.detail == 0) return;
    // Near a site that stands out, the surface is rough enough to get there from its neighbours.
    const double spacing = sites_.kth_squared() / static_cast<double>(sources_->n_sites) + 1e-300;
    const double slope =
        mean.detail * std::sqrt(spacing) / (spacing + means.squared_distance(i, at));
    roughness_[lane_] = std::max(roughness_[lane_], (1 - fade) * slope);
  }

  const Sources* sources_;
  HeldOut held_;
  NearestSearch sites_;
  CellSearch cells_;
  KrigingSystem<Pack> system_;
  Buffer<Offset> chosen_;
  Buffer<double> nearness_, presence_, values_, weights_, scratch_;
  Node query_[width] = {};
  Offset taken_[width] = {};
  double roughness_[width] = {}, reach_[width] = {}, discord_[width] = {};
  int lane_ = 0;
};

}  // namespace lapgraph::detail
