// The inner loops of every search: measure a run of points, then pick those near enough.
#pragma once

#include <array>

#include "lapgraph/core/cpu.hpp"
#include "lapgraph/spatial/space.hpp"

namespace lapgraph {

/// Scans work in groups of this many, so the arrays they read and write need as much padding.
inline constexpr Offset scan_width = 8;

/// A run of points stored as one array for each axis.
struct Columns {
  const double* data;
  Offset stride;
  Offset size;
  int dims;

  const double* axis(int k) const { return data + k * stride; }
  Columns slice(Offset begin, Offset end) const {
    return {data + begin, stride, end - begin, dims};
  }
};

namespace detail {

/// out[i] = the sum over the axes k, in order, of gap(k)(coordinate k of point i) squared.
template <class GapAlong>
void sum_squared_gaps(Columns points, GapAlong gap, double* out) {
  vectorized([=]() LAPGRAPH_INLINE {
    const auto each_point = [=](auto value) LAPGRAPH_INLINE {
      for (Offset first = 0; first < points.size; first += scan_width) {
        LAPGRAPH_LANES
        for (Offset lane = 0; lane < scan_width; ++lane) out[first + lane] = value(first + lane);
      }
    };
    const auto square = [=](int k) LAPGRAPH_INLINE {
      return [along = gap(k), x = points.axis(k)](Offset i) LAPGRAPH_INLINE {
        const double length = along(x[i]);
        return length * length;
      };
    };
    // Several axes a pass, since the passes are bound by loading and storing `out`.
    int k = points.dims == 1 ? 1 : 2 + points.dims % 2;
    const auto a = square(0), b = square(k > 1), c = square(k - 1);
    if (k == 1) each_point(a);
    if (k == 2) each_point([=](Offset i) LAPGRAPH_INLINE { return a(i) + b(i); });
    if (k == 3) each_point([=](Offset i) LAPGRAPH_INLINE { return a(i) + b(i) + c(i); });
    for (; k < points.dims; k += 2) {
      each_point([out, u = square(k), v = square(k + 1)](Offset i)
                     LAPGRAPH_INLINE { return out[i] + u(i) + v(i); });
    }
  });
}

#if LAPGRAPH_HAS_AVX2
/// For each set of eight lanes, the numbers of its members, one in each byte.
inline constexpr std::array<std::uint64_t, 256> lane_lists = [] {
  std::array<std::uint64_t, 256> lists{};
  for (std::size_t set = 0; set < 256; ++set) {
    for (int lane = 7; lane >= 0; --lane) {
      if ((set >> lane) & 1) lists[set] = lists[set] << 8 | static_cast<std::uint64_t>(lane);
    }
  }
  return lists;
}();

LAPGRAPH_AVX2 inline __m256i lane_list(unsigned set) {
  return _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(&lane_lists[set])));
}
LAPGRAPH_AVX2 inline unsigned lanes_where(__m256 holds) {
  return static_cast<unsigned>(_mm256_movemask_ps(holds));
}
inline unsigned first_lanes(Offset count) { return (1u << std::min(count, scan_width)) - 1; }

LAPGRAPH_AVX2 inline __m256i load_nodes(const Node* from) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
}
LAPGRAPH_AVX2 inline void store_nodes(Node* to, __m256i nodes) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), nodes);
}

template <bool Above, class Names>
LAPGRAPH_AVX2 Offset select_avx2(const double* values, Offset count, double limit, Names names,
                                 Node* out) {
  constexpr int test = Above ? _CMP_GT_OQ : _CMP_LE_OQ;
  const __m256d limits = _mm256_set1_pd(limit);
  Node* next = out;
  for (Offset i = 0; i < count; i += scan_width) {
    const int low = _mm256_movemask_pd(_mm256_cmp_pd(_mm256_loadu_pd(values + i), limits, test));
    const int high =
        _mm256_movemask_pd(_mm256_cmp_pd(_mm256_loadu_pd(values + i + 4), limits, test));
    auto set = static_cast<unsigned>(low | high << 4);
    if (count - i < scan_width) set &= first_lanes(count - i);
    if constexpr (std::is_pointer_v<Names>) {
      store_nodes(next, _mm256_permutevar8x32_epi32(load_nodes(names + i), lane_list(set)));
    } else {
      store_nodes(
          next, _mm256_add_epi32(lane_list(set), _mm256_set1_epi32(static_cast<Node>(names + i))));
    }
    next += __builtin_popcount(set);
  }
  return next - out;
}
#endif

}  // namespace detail

/// The squared straight-line distance from each point to a box.
inline void squared_gaps(const Space& space, Columns points, Box box, double* out) {
  if (space.periodic()) {
    const auto gap = [box, period = space.period.data()](int k) {
      return [low = box.low[k], high = box.high[k], length = period[k]](double x) {
        return Space::gap(x, x, low, high, length);
      };
    };
    detail::sum_squared_gaps(points, gap, out);
  } else if (box.low != box.high) {
    const auto gap = [box](int k) {
      return
          [low = box.low[k], high = box.high[k]](double x) { return Space::gap(x, x, low, high); };
    };
    detail::sum_squared_gaps(points, gap, out);
  } else {
    const auto gap = [box](int k) { return [at = box.low[k]](double x) { return x - at; }; };
    detail::sum_squared_gaps(points, gap, out);
  }
}

/// Writes the names of the values that are at most `limit` (or, if Above, the others) and returns
/// their number. `names` is an array, or the first of consecutive names.
template <bool Above = false, class Names>
Offset select(const double* values, Offset count, double limit, Names names, Node* out) {
#if LAPGRAPH_HAS_AVX2
  if (using_avx2()) return detail::select_avx2<Above>(values, count, limit, names, out);
#endif
  Offset kept = 0;
  for (Offset i = 0; i < count; ++i) {
    if constexpr (std::is_pointer_v<Names>) {
      out[kept] = names[i];
    } else {
      out[kept] = static_cast<Node>(names + i);
    }
    kept += (values[i] > limit) == Above;
  }
  return kept;
}

}  // namespace lapgraph
