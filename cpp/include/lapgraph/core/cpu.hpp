// Choosing the instruction set at run time, so that one binary runs on any processor.
#pragma once

#include <atomic>

#if defined(__GNUC__) && defined(__x86_64__)
#include <immintrin.h>
#define LAPGRAPH_HAS_AVX2 1
#define LAPGRAPH_AVX2 __attribute__((target("avx2,fma,popcnt")))
#else
#define LAPGRAPH_HAS_AVX2 0
#endif

#if defined(__GNUC__)
/// Goes after a lambda's parameters, or before a function, that vectorized() must compile twice.
#define LAPGRAPH_INLINE __attribute__((always_inline))
/// Keeps a rare path out of line, so that the common one around it can be inlined.
#define LAPGRAPH_COLD __attribute__((noinline))
#else
#define LAPGRAPH_INLINE
#define LAPGRAPH_COLD
#endif

/// Goes before a short loop of fixed length whose steps are independent: it is to become vector
/// instructions. Left alone, compilers unroll it first and then often fail to vectorise it.
#if defined(__GNUC__) && !defined(__clang__)
#define LAPGRAPH_LANES _Pragma("GCC ivdep") _Pragma("GCC unroll 4")
#else
#define LAPGRAPH_LANES
#endif

namespace lapgraph {

inline bool cpu_has_avx2() {
#if LAPGRAPH_HAS_AVX2
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

namespace detail {
inline std::atomic<bool> avx2_enabled{cpu_has_avx2()};

#if LAPGRAPH_HAS_AVX2
template <class Loop>
LAPGRAPH_AVX2 auto run_with_avx2(Loop loop) {
  return loop();
}
template <class Loop>
__attribute__((target("avx512f"))) auto run_with_avx512(Loop loop) {
  return loop();
}
#endif
}  // namespace detail

inline bool using_avx2() { return detail::avx2_enabled.load(std::memory_order_relaxed); }

inline bool using_avx512() {
#if LAPGRAPH_HAS_AVX2
  if (using_avx2()) return __builtin_cpu_supports("avx512f");
#endif
  return false;
}

/// With false, the whole process takes the portable path.
inline void allow_avx2(bool allowed) { detail::avx2_enabled = allowed && cpu_has_avx2(); }

/// Runs a plain loop, written as `[=]() LAPGRAPH_INLINE { ... }`, with AVX2 if the processor has
/// it. All copies do the same arithmetic in the same order, so they give the same bits. Vectors of
/// 64 bytes pay only in loops that are bound by arithmetic, and need using_avx512().
template <int Bytes = 32, class Loop>
auto vectorized(Loop loop) {
#if LAPGRAPH_HAS_AVX2
  if constexpr (Bytes == 64) {
    return detail::run_with_avx512(loop);
  } else {
    return using_avx2() ? detail::run_with_avx2(loop) : loop();
  }
#else
  return loop();
#endif
}

/// Always inlined, or GCC takes it for a function with no effect and deletes the call.
LAPGRAPH_INLINE inline void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address);
#endif
}

}  // namespace lapgraph
