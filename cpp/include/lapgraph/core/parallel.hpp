// Loops on threads. Work is cut into blocks that do not depend on the number of threads, so
// neither do the results.
#pragma once

#include <algorithm>
#include <array>
#include <exception>
#include <functional>
#include <vector>

#include "lapgraph/core/cpu.hpp"
#include "lapgraph/core/thread_pool.hpp"
#include "lapgraph/core/types.hpp"

namespace lapgraph {

/// How a long call runs.
struct Execution {
  int threads = 1;
  /// Called often, and only on the calling thread. It cancels the call by throwing.
  std::function<void()> on_poll = nullptr;

  int workers() const { return std::max(threads, 1); }
  void poll() const {
    if (on_poll) on_poll();
  }
};

/// One T for each worker of a parallel_for, each on its own cache lines.
template <class T>
class PerWorker {
 public:
  template <class... Args>
  explicit PerWorker(const Execution& execution, const Args&... args) {
    slots_.reserve(static_cast<std::size_t>(execution.workers()));
    for (int w = 0; w < execution.workers(); ++w) slots_.push_back(Slot{T(args...), {}});
  }
  T& operator[](int worker) { return slots_[static_cast<std::size_t>(worker)].item; }

 private:
  struct Slot {
    T item;
    std::array<char, 128> gap;
  };
  std::vector<Slot> slots_;
};

/// Calls body(begin, end, worker) for consecutive blocks of [0, n), with worker below
/// execution.workers(). The first exception stops the loop and is rethrown. Allocates nothing.
template <class Body>
void parallel_for(const Execution& execution, Offset n, Offset block, Body&& body) {
  std::atomic<Offset> next{0};
  const auto take_blocks = [&](int worker) {
    for (Offset begin; (begin = next.fetch_add(block, std::memory_order_relaxed)) < n;) {
      if (worker == 0) execution.poll();
      body(begin, std::min(begin + block, n), worker);
    }
  };
  if (execution.threads <= 1 || n <= block) return take_blocks(0);

  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  auto work = [&](int worker) {
    try {
      take_blocks(worker);
    } catch (...) {
      next = n;
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  detail::ThreadPool::run(static_cast<int>(std::min<Offset>(execution.threads, ceil_div(n, block))),
                          work);
  if (failure) std::rethrow_exception(failure);
}

/// A block size for loops that do a few operations on each item.
inline constexpr Offset light_block = 16384;

/// Calls body(i) for each i in [0, n).
template <class Body>
void for_each_index(const Execution& execution, Offset n, Body&& body) {
  parallel_for(execution, n, light_block, [&](Offset begin, Offset end, int) {
    for (Offset i = begin; i < end; ++i) body(i);
  });
}

/// Combines part(begin, end) over blocks with +=, in a fixed order. Each block but the last is a
/// multiple of `block`. Allocates nothing.
template <class Part>
auto parallel_sum(const Execution& execution, Offset n, Offset block, Part&& part) {
  using Sum = decltype(part(n, n));
  constexpr Offset most_blocks = 512;
  if (n <= block) {
    execution.poll();
    return part(Offset{0}, n);
  }
  block = round_up(ceil_div(n, most_blocks), block);
  Sum parts[most_blocks];
  parallel_for(execution, n, block,
               [&](Offset begin, Offset end, int) { parts[begin / block] = part(begin, end); });
  Sum total = parts[0];
  for (Offset i = 1; i < ceil_div(n, block); ++i) total += parts[i];
  return total;
}

/// A maximum of numbers that are not negative, in a form that parallel_sum can combine.
struct Largest {
  double value = 0;
  void operator+=(Largest other) { value = std::max(value, other.value); }
};

struct SumAndLargest {
  double sum = 0;
  Largest largest;
  void operator+=(SumAndLargest other) {
    sum += other.sum;
    largest += other.largest;
  }
};

/// Combines term(i) over [0, n) with +=. Several running sums keep the adder busy.
template <class Term>
LAPGRAPH_INLINE inline auto sum_over(Offset begin, Offset end, Term&& term) {
  decltype(term(begin)) sums[4] = {};
  for (; begin + 4 <= end; begin += 4) {
    for (int lane = 0; lane < 4; ++lane) sums[lane] += term(begin + lane);
  }
  for (; begin < end; ++begin) sums[0] += term(begin);
  for (int lane = 1; lane < 4; ++lane) sums[0] += sums[lane];
  return sums[0];
}

template <class Term>
auto sum_over(const Execution& execution, Offset n, Term&& term) {
  return parallel_sum(execution, n, light_block,
                      [&](Offset begin, Offset end) { return sum_over(begin, end, term); });
}

template <class Term>
LAPGRAPH_INLINE inline double max_over(Offset begin, Offset end, Term&& term) {
  return sum_over(begin, end, [&](Offset i) { return Largest{term(i)}; }).value;
}

template <class Term>
double max_over(const Execution& execution, Offset n, Term&& term) {
  return sum_over(execution, n, [&](Offset i) { return Largest{term(i)}; }).value;
}

}  // namespace lapgraph
