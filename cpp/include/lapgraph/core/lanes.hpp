// A few numbers that are added and multiplied together, one for each vector of a panel.
#pragma once

#include <cstring>
#include <type_traits>

#include "lapgraph/core/cpu.hpp"

namespace lapgraph {

/// Compilers keep these in vector registers across a loop over a node's neighbours, which they do
/// not do for plain arrays. Every lane is computed alike, whatever the width or the processor.
template <class Real, int Width, int Bytes = 32>
class Lanes {
 public:
  static constexpr int width = Width, bytes = Bytes;

  template <class Given>
  LAPGRAPH_INLINE static Lanes load(const Given* from) {
    return each([=](Part& part, int p) LAPGRAPH_INLINE {
      if constexpr (std::is_same_v<Given, Real>) {
        std::memcpy(&part, from + p * lanes, sizeof(Part));
      } else {
        const Given* four = from + p * lanes;
        if constexpr (lanes == 1) part = *four;
        if constexpr (lanes == 4) part = Part{four[0], four[1], four[2], four[3]};
      }
    });
  }
  LAPGRAPH_INLINE static Lanes all(Real value) {
    return each([=](Part& part, int) LAPGRAPH_INLINE { part = value - Part{}; });
  }
  LAPGRAPH_INLINE void store(Real* to) const {
    for (int p = 0; p < parts; ++p) {
      const Part part = parts_[p];
      std::memcpy(to + p * lanes, &part, sizeof(Part));
    }
  }

  LAPGRAPH_INLINE friend Lanes operator+(const Lanes& a, const Lanes& b) {
    return each([&](Part& part, int p) LAPGRAPH_INLINE { part = a.parts_[p] + b.parts_[p]; });
  }
  LAPGRAPH_INLINE friend Lanes operator-(const Lanes& a, const Lanes& b) {
    return each([&](Part& part, int p) LAPGRAPH_INLINE { part = a.parts_[p] - b.parts_[p]; });
  }
  LAPGRAPH_INLINE friend Lanes operator*(const Lanes& a, const Lanes& b) {
    return each([&](Part& part, int p) LAPGRAPH_INLINE { part = a.parts_[p] * b.parts_[p]; });
  }
  LAPGRAPH_INLINE friend Lanes operator/(const Lanes& a, const Lanes& b) {
    return each([&](Part& part, int p) LAPGRAPH_INLINE { part = a.parts_[p] / b.parts_[p]; });
  }
  LAPGRAPH_INLINE friend Lanes operator*(Real factor, const Lanes& a) {
    return each([&](Part& part, int p) LAPGRAPH_INLINE { part = factor * a.parts_[p]; });
  }
  LAPGRAPH_INLINE friend Lanes lesser(const Lanes& a, const Lanes& b) {
    return each([&](Part& part, int p) LAPGRAPH_INLINE {
      part = a.parts_[p] < b.parts_[p] ? a.parts_[p] : b.parts_[p];
    });
  }

 private:
#if defined(__GNUC__)
  static constexpr int lanes = Bytes / sizeof(Real);
  typedef Real Part __attribute__((vector_size(Bytes)));
#else
  static constexpr int lanes = 1;
  using Part = Real;
#endif
  static constexpr int parts = Width / lanes;
  static_assert(parts * lanes == Width);

  template <class Set>
  LAPGRAPH_INLINE static Lanes each(Set set) {
    Lanes result;
    for (int p = 0; p < parts; ++p) {
      Part part;
      set(part, p);
      result.parts_[p] = part;
    }
    return result;
  }

  Part parts_[parts];
};

/// Calls run(tag), where the tag points to the widest vector of doubles that the processor has.
template <class Run>
void with_widest_pack(Run run) {
#if LAPGRAPH_HAS_AVX2
  if (using_avx512()) return run(static_cast<Lanes<double, 8, 64>*>(nullptr));
#endif
  run(static_cast<Lanes<double, 4>*>(nullptr));
}

}  // namespace lapgraph
