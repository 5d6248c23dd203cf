#include "common.hpp"

namespace lapgraph::bindings {

void bind_resample(py::module_) {}

}  // namespace lapgraph::bindings
