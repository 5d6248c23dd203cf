#include "common.hpp"

namespace lapgraph::bindings {

void bind_spectrum(py::module_) {}

}  // namespace lapgraph::bindings
