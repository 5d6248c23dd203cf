// The index types, and a view of memory that somebody else owns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>
#include <utility>

namespace lapgraph {

/// A node or a point. Half the bytes of a 64-bit index, and a graph is mostly these.
using Node = std::int32_t;

/// A size, or a position among the edges, of which there can be more than 2^31.
using Offset = std::int64_t;

/// The most nodes or points that one graph or tree holds; the rest of the range is for padding.
inline constexpr Offset max_nodes = 2'000'000'000;

constexpr Offset ceil_div(Offset n, Offset step) { return (n + step - 1) / step; }
constexpr Offset round_up(Offset n, Offset step) { return ceil_div(n, step) * step; }

template <class T>
class Span {
 public:
  constexpr Span() = default;
  constexpr Span(T* data, Offset size) : data_(data), size_(size) {}

  /// From any contiguous container, which must outlive the span.
  template <class Container, class = std::enable_if_t<std::is_convertible_v<
                                 decltype(std::data(std::declval<Container&>())), T*>>>
  constexpr Span(Container&& items)
      : data_(std::data(items)), size_(static_cast<Offset>(std::size(items))) {}

  constexpr T* data() const { return data_; }
  constexpr Offset size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T* begin() const { return data_; }
  constexpr T* end() const { return data_ + size_; }
  constexpr T& operator[](Offset i) const { return data_[i]; }

 private:
  T* data_ = nullptr;
  Offset size_ = 0;
};

}  // namespace lapgraph
