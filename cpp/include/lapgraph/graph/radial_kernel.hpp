// Radial kernels of any even order, in any number of dimensions: condition (K4) of the thesis.
#pragma once

#include <limits>
#include <vector>

#include "lapgraph/core/errors.hpp"
#include "lapgraph/graph/kernels.hpp"

namespace lapgraph {

/// A base kernel times a polynomial in u = t^2, such that every moment of degree 1 to order - 1
/// vanishes over the unit ball. With p_k orthonormal under the base kernel on the ball, that
/// polynomial is the sum of p_k(0) p_k(u) over k < order / 2.
class RadialKernel {
 public:
  static constexpr int max_order = 64;

  RadialKernel(Kernel base, int order, int dims) : base_(base) {
    require(order >= 2 && order <= max_order && order % 2 == 0, "order must be even, from 2 to 64");
    require(dims >= 1, "a kernel needs at least one dimension");
    if (order == 2) return;
    const std::vector<Abscissa> ball = quadrature(dims);
    orthogonalize(ball, order / 2);
    for (const Abscissa& at : ball) absolute_integral_ += at.weight * std::abs(factor(at.u));
    require(absolute_integral_ < 1e100, "this order is too high for so many dimensions");
  }

  bool has_negative_weights() const { return !steps_.empty(); }

  /// Positive even on the boundary, so that a point within reach always counts.
  double base(double u) const {
    return std::max(kernel_weight(base_, u), std::numeric_limits<double>::epsilon());
  }

  /// The polynomial. Its mean under the base kernel is 1.
  double factor(double u) const {
    double sum = 1, previous = 0, current = 1;
    for (const Step& step : steps_) {
      const double next = ((u - step.centre) * current - step.back * previous) * step.scale;
      previous = current;
      current = next;
      sum += step.at_zero * next;
    }
    return sum;
  }

  /// The integral of the kernel's absolute value over that of the kernel.
  double absolute_integral() const { return std::max(absolute_integral_, 1.0); }

 private:
  struct Abscissa {
    double u, weight;
  };
  /// One step of the three-term recurrence, and the value at 0 of the polynomial that it makes.
  struct Step {
    double centre, back, scale, at_zero;
  };

  /// The base kernel on the ball, as a probability on u. The tanh-sinh rule is exact to rounding,
  /// and crowds its points at t = 1, where the volume of a ball of many dimensions is.
  std::vector<Abscissa> quadrature(int dims) const {
    constexpr double pi = 3.141592653589793;
    std::vector<Abscissa> ball;
    double total = 0;
    for (double s = -3.25; s <= 3.25; s += 1.0 / 128) {
      const double odds = std::exp(pi * std::sinh(s)), t = odds / (1 + odds);
      ball.push_back({t * t, base(t * t) * std::pow(t, dims) / (1 + odds) * std::cosh(s)});
      total += ball.back().weight;
    }
    for (Abscissa& at : ball) at.weight /= total;
    return ball;
  }

  /// Stieltjes's procedure. Solving for the coefficients of powers would lose all digits early.
  void orthogonalize(const std::vector<Abscissa>& ball, int terms) {
    std::vector<double> previous(ball.size(), 0.0), current(ball.size(), 1.0);
    double back = 0, previous_at_zero = 0, at_zero = 1;
    for (int k = 1; k < terms; ++k) {
      double centre = 0, squares = 0;
      for (std::size_t i = 0; i < ball.size(); ++i) {
        centre += ball[i].weight * ball[i].u * current[i] * current[i];
      }
      for (std::size_t i = 0; i < ball.size(); ++i) {
        previous[i] = (ball[i].u - centre) * current[i] - back * previous[i];
        squares += ball[i].weight * previous[i] * previous[i];
      }
      const double norm = std::sqrt(squares);
      for (double& value : previous) value /= norm;
      previous_at_zero = (-centre * at_zero - back * previous_at_zero) / norm;
      std::swap(previous, current);
      std::swap(previous_at_zero, at_zero);
      steps_.push_back({centre, back, 1 / norm, at_zero});
      back = norm;
    }
  }

  Kernel base_;
  std::vector<Step> steps_;
  double absolute_integral_ = 0;
};

}  // namespace lapgraph
