#include "common.hpp"
#include "lapgraph/solve/solver.hpp"

namespace lapgraph::bindings {
namespace {

Solver make_solver(const Laplacian& laplacian, double rho, const Array<double>& mass,
                   Preconditioner preconditioner, int threads) {
  return without_gil(threads, [&](const Execution& execution) {
    return Solver(laplacian, rho, view(mass), preconditioner, execution);
  });
}

/// Calls step(in, out, workspace, execution) on each row of a two-dimensional array.
template <class Step>
Array<double> map_rows(const Array<double>& rows, int threads, Step&& step) {
  require(rows.ndim() == 2, "expected one vector in each row");
  const Offset count = rows.shape(0), n = rows.shape(1);
  Array<double> results({count, n});
  double* out = results.mutable_data();
  without_gil(threads, [&](const Execution& execution) {
    SolveWorkspace workspace;
    for (Offset i = 0; i < count; ++i) {
      step(Span<const double>(rows.data() + i * n, n), Span<double>(out + i * n, n), workspace,
           execution);
    }
  });
  return results;
}

/// Returns the solutions, the most iterations and the largest residual.
template <auto method>
py::tuple iterate(const Solver& solver, const Array<double>& rows, double rtol,
                  Offset max_iterations, int threads) {
  SolveReport worst;
  const Array<double> results =
      map_rows(rows, threads, [&](auto in, auto out, auto& workspace, auto& execution) {
        const SolveReport report =
            (solver.*method)(in, out, workspace, {rtol, max_iterations}, execution);
        worst = {std::max(worst.iterations, report.iterations),
                 std::max(worst.residual, report.residual)};
      });
  return py::make_tuple(results, worst.iterations, worst.residual);
}

Array<double> precondition(const Solver& solver, const Array<double>& rows, int threads) {
  return map_rows(rows, threads, [&](auto in, auto out, auto& workspace, auto& execution) {
    solver.precondition(in, out, workspace, execution);
  });
}

/// The multigrid's product, in node order, for tests and benchmarks. x is padded with zeros.
/// Returns the result, the factor that it holds, and the bytes of the graph that were read.
py::tuple sliced_product(const Laplacian& laplacian, const Array<float>& x) {
  const Offset size = detail::padded(laplacian.graph().n_nodes());
  require(x.size() >= size, "x needs 16 zeros after the nodes");
  Buffer<float> out(size);
  const detail::Slices* slices = without_gil(1, [&](const Execution& execution) {
    const Level& level = laplacian.levels(execution)[0];
    level.product(x.data(), 0, size, out.data());
    return level.slices.get();
  });
  out.resize(laplacian.graph().n_nodes());
  return py::make_tuple(to_array(std::move(out)), slices->unit(), slices->bytes());
}

}  // namespace

void bind_solve(py::module_ module) {
  py::enum_<Preconditioner>(module, "Preconditioner")
      .value("automatic", Preconditioner::automatic)
      .value("jacobi", Preconditioner::jacobi)
      .value("multigrid", Preconditioner::multigrid);

  py::class_<Laplacian>(module, "Laplacian")
      .def(py::init<const Graph&>(), "graph"_a, py::keep_alive<1, 2>())
      .def("sliced_product", &sliced_product, "x"_a);

  py::class_<Solver>(module, "Solver")
      .def(py::init(&make_solver), "laplacian"_a, "rho"_a, "mass"_a, "preconditioner"_a,
           "threads"_a, py::keep_alive<1, 2>())
      .def("solve", &iterate<&Solver::solve>, "rows"_a, "rtol"_a, "max_iterations"_a, "threads"_a)
      .def("smooth", &iterate<&Solver::smooth>, "rows"_a, "rtol"_a, "max_iterations"_a, "threads"_a)
      .def("precondition", &precondition, "rows"_a, "threads"_a);
}

}  // namespace lapgraph::bindings
