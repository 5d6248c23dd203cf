#include "lapgraph/spatial/kd_tree.hpp"
#include "points.hpp"

namespace lapgraph::bindings {
namespace {

template <class Scalar>
KdTree make_tree(const py::array_t<Scalar, 0>& array, const Array<double>& period, bool sphere,
                 double magnitude, int threads) {
  const Points<Scalar> points = points_of(array);
  const Space space{{view(period).begin(), view(period).end()}, sphere, magnitude};
  return without_gil(threads,
                     [&](const Execution& execution) { return KdTree(points, space, execution); });
}

}  // namespace

void bind_spatial(py::module_ module) {
  py::class_<KdTree>(module, "KdTree")
      .def(py::init(&make_tree<double>), "points"_a.noconvert(), "period"_a, "sphere"_a,
           "magnitude"_a, "threads"_a)
      .def(py::init(&make_tree<float>), "points"_a.noconvert(), "period"_a, "sphere"_a,
           "magnitude"_a, "threads"_a)
      .def_property_readonly("size", &KdTree::size)
      .def_property_readonly("dims", &KdTree::dims)
      .def_property_readonly("magnitude", [](const KdTree& tree) { return tree.space().magnitude; })
      .def_property_readonly(
          "order",
          [](py::handle self) { return borrowed_array(self.cast<const KdTree&>().order(), self); })
      .def_property_readonly(
          "rank",
          [](py::handle self) { return borrowed_array(self.cast<const KdTree&>().rank(), self); })
      .def_property_readonly("points", [](py::handle self) {
        const Columns points = self.cast<const KdTree&>().points();
        constexpr Offset item = sizeof(double);
        py::array_t<double> array({points.size, Offset{points.dims}}, {item, item * points.stride},
                                  points.data, self);
        array.attr("setflags")("write"_a = false);
        return array;
      });
}

}  // namespace lapgraph::bindings
