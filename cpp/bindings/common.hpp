// What the binding files share: arrays in and out, and running without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <chrono>
#include <optional>
#include <thread>

#include "lapgraph/core/buffer.hpp"
#include "lapgraph/core/errors.hpp"
#include "lapgraph/core/parallel.hpp"

namespace lapgraph::bindings {

namespace py = pybind11;
using namespace pybind11::literals;

/// A contiguous array. As an argument it is converted where that loses nothing.
template <class T>
using Array = py::array_t<T, py::array::c_style>;

template <class T>
Span<const T> view(const Array<T>& array) {
  return {array.data(), array.size()};
}

template <class T>
Span<T> mutable_view(Array<T>& array) {
  return {array.mutable_data(), array.size()};
}

/// Hands a buffer to NumPy without a copy.
template <class T>
Array<T> to_array(Buffer<T>&& buffer) {
  if (buffer.empty()) return Array<T>(0);
  auto owned = std::make_unique<Buffer<T>>(std::move(buffer));
  const py::capsule owner(owned.get(), [](void* held) { delete static_cast<Buffer<T>*>(held); });
  const Buffer<T>* kept = owned.release();
  return Array<T>(kept->size(), kept->data(), owner);
}

/// A read-only view of memory that `owner` keeps alive.
template <class T>
Array<T> borrowed_array(Span<const T> items, py::handle owner) {
  Array<T> array(items.size(), items.data(), owner);
  array.attr("setflags")("write"_a = false);
  return array;
}

/// Calls step(), which may wait for the GIL. Before 3.14, an exiting Python ends a daemon thread
/// that does so by unwinding its stack, which aborts in a destructor and frees objects without the
/// GIL. That unwinding, the only one with no exception, stops here: the thread sleeps, as in 3.14.
template <class Step>
LAPGRAPH_COLD void sleeping_at_exit(Step&& step) {
  struct Guard {
    int exceptions = std::uncaught_exceptions();
    bool returned = false;
    ~Guard() {
      while (!returned && std::uncaught_exceptions() == exceptions) {
        std::this_thread::sleep_for(std::chrono::hours(1));
      }
    }
  } guard;
  step();
  guard.returned = true;
}

/// Calls Python from within without_gil.
template <class Call>
void with_gil(Call&& call) {
  std::optional<py::gil_scoped_acquire> acquired;
  sleeping_at_exit([&] {
    acquired.emplace();
    call();
  });
}

/// An Execution that Ctrl-C cancels.
inline Execution interruptible(int threads) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds interval(40);
  require(threads >= 1 && threads <= 4096, "threads must be from 1 to 4096");
  return {threads, [due = Clock::now() + interval, interval]() mutable {
            if (Clock::now() < due) return;
            with_gil([] {
              if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            });
            due = Clock::now() + interval;
          }};
}

class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    sleeping_at_exit([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// Returns work(execution), run with the GIL released and cancelled by Ctrl-C.
template <class Work>
auto without_gil(int threads, Work&& work) {
  const Execution execution = interruptible(threads);
  const ReleasedGil released;
  return work(execution);
}

}  // namespace lapgraph::bindings
