// Neighbour lists from nanoflann, on points that are first sorted along a Morton curve.
#include <algorithm>
#include <array>
#include <cstdint>
#include <nanoflann.hpp>
#include <numeric>
#include <vector>

namespace {

template <int Dims>
struct Cloud {
  std::vector<std::array<double, Dims>> points;

  /// A counting sort on 18 bits of the key. The coordinates lie in [0, 1).
  Cloud(const double* x, int n, int* order) : points(n) {
    constexpr int bits = 18 / Dims;
    std::vector<int> spread(1 << bits), keys(n), starts((1 << 18) + 1);
    for (int v = 1; v < 1 << bits; ++v) spread[v] = spread[v >> 1] << Dims | (v & 1);
    for (int i = 0; i < n; ++i) {
      for (int k = 0; k < Dims; ++k) keys[i] |= spread[int(x[i * Dims + k] * (1 << bits))] << k;
      ++starts[keys[i] + 1];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (int i = 0; i < n; ++i) {
      const int place = starts[keys[i]]++;
      order[place] = i;
      std::copy_n(x + i * Dims, Dims, points[place].begin());
    }
  }

  std::size_t kdtree_get_point_count() const { return points.size(); }
  double kdtree_get_pt(std::size_t i, std::size_t k) const { return points[i][k]; }
  template <class Box>
  bool kdtree_get_bbox(Box&) const {
    return false;
  }
};

/// Writes straight into the output, without distances or sorting.
struct Within {
  double reach;
  int* next;

  bool full() const { return true; }
  double worstDist() const { return reach; }
  bool addPoint(double, int point) { return *next++ = point, true; }
};

template <int Dims>
void search(const double* x, int n, double radius, int k, int* order, int* starts, int* found) {
  const Cloud<Dims> cloud(x, n, order);
  using Metric = nanoflann::L2_Simple_Adaptor<double, Cloud<Dims>>;
  const nanoflann::KDTreeSingleIndexAdaptor<Metric, Cloud<Dims>, Dims> tree(Dims, cloud, {20});
  std::vector<double> squared(k);
  for (int i = 0; i < n; ++i) {
    const double* query = cloud.points[i].data();
    Within within{radius * radius, found + starts[i]};
    if (k == 0) tree.findNeighbors(within, query, {});
    if (k > 0) within.next += tree.knnSearch(query, k, (unsigned*)within.next, squared.data());
    starts[i + 1] = within.next - found;
  }
}

}  // namespace

/// The k nearest, or with k = 0 those within the radius, each point among its own.
extern "C" void neighbors(const double* x, int n, int dims, double radius, int k, int* order,
                          int* starts, int* found) {
  (dims == 2 ? search<2> : search<3>)(x, n, radius, k, order, starts, found);
}
