// Connected components.
#pragma once

#include <numeric>

#include "lapgraph/core/rows.hpp"

namespace lapgraph {

struct Components {
  Buffer<Node> label;  ///< For each node.
  Buffer<Node> size;   ///< For each component.

  Node count() const { return static_cast<Node>(size.size()); }
};

/// Union-find over symmetric, sorted rows. A node's parent is never after it, so components come
/// out numbered by their first node.
inline Components find_components(const Rows<>& rows, const Execution& execution) {
  const Offset n = rows.size();
  Buffer<Node> parent(n);
  std::iota(parent.begin(), parent.end(), 0);
  const auto find = [&](Node node) {
    while (parent[node] != node) node = parent[node] = parent[parent[node]];
    return node;
  };
  // Joins each node to those of its neighbours that lie in [first, last).
  const auto join = [&](Node node, Offset first, Offset last) {
    const Node* neighbor = rows[node].begin();
    const Node* const end = rows[node].end();
    while (neighbor < end && *neighbor < first) ++neighbor;
    if (neighbor == end || *neighbor >= last) return;
    for (Node root = find(node); neighbor < end && *neighbor < last; ++neighbor) {
      if (parent[*neighbor] == root) continue;
      const Node other = find(*neighbor);
      parent[std::max(root, other)] = std::min(root, other);
      parent[*neighbor] = parent[node] = root = std::min(root, other);
    }
  };

  // Edges inside a block first, on threads; then the few that lead back to an earlier block.
  Buffer<bool> leads_back(n);
  parallel_for(execution, n, light_block, [&](Offset begin, Offset end, int) {
    for (Offset i = begin; i < end; ++i) {
      join(static_cast<Node>(i), begin, i);
      leads_back[i] = rows.length(i) > 0 && rows[i][0] < begin;
    }
  });
  for (Node i = 0; i < n; ++i) {
    if (i % 4096 == 0) execution.poll();
    if (leads_back[i]) join(i, 0, i - i % light_block);
  }

  Components components{std::move(parent), {}};
  Buffer<Node>& label = components.label;
  for (Node i = 0; i < n; ++i) {
    if (label[i] == i) {
      label[i] = components.count();
      components.size.push_back(0);
    } else {
      label[i] = label[label[i]];
    }
    ++components.size[label[i]];
  }
  return components;
}

}  // namespace lapgraph
