// NumPy arrays as points.
#pragma once

#include "common.hpp"
#include "lapgraph/spatial/space.hpp"

namespace lapgraph::bindings {

/// A view of an aligned two-dimensional array in any memory order.
template <class Scalar, int Flags>
Points<Scalar> points_of(const py::array_t<Scalar, Flags>& array) {
  constexpr auto item = static_cast<py::ssize_t>(sizeof(Scalar));
  require(array.ndim() == 2 && array.shape(1) <= 1 << 24, "points must be a two-dimensional array");
  require((array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_) != 0, "points must be aligned");
  Points<Scalar> points(array.data(), array.shape(0), static_cast<int>(array.shape(1)));
  points.row_stride = array.strides(0) / item;
  points.axis_stride = array.strides(1) / item;
  return points;
}

}  // namespace lapgraph::bindings
