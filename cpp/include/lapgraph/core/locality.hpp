// Numbering the nodes of a graph that comes without coordinates.
#pragma once

#include "lapgraph/core/cpu.hpp"
#include "lapgraph/core/rows.hpp"

namespace lapgraph {

/// An order in which neighbours are close. Plain breadth-first order strings consecutive nodes
/// along a thin front; this one lays small balls along the front, so that consecutive nodes also
/// share most of their neighbours, as they do in a kd-tree.
inline Buffer<Node> locality_order(const Rows<>& rows, const Execution& execution) {
  constexpr Offset ball = 16;
  enum class State : char { unseen, on_front, placed };
  Buffer<State> state(rows.size(), State::unseen);
  Buffer<Node> order, front;
  order.reserve(rows.size());
  const auto place = [&](Node node) {
    state[node] = State::placed;
    order.push_back(node);
    prefetch(rows[node].data());
  };

  Offset next_on_front = 0;
  for (Node first_unseen = 0; order.size() < rows.size();) {
    const Node seed = next_on_front < front.size() ? front[next_on_front++] : first_unseen++;
    if (state[seed] == State::placed) continue;
    const Offset begin = order.size();
    place(seed);
    for (Offset i = begin; i < order.size(); ++i) {
      if (i % 1024 == 0) execution.poll();
      for (const Node neighbor : rows[order[i]]) {
        if (order.size() - begin < ball && state[neighbor] != State::placed) {
          place(neighbor);
        } else if (state[neighbor] == State::unseen) {
          state[neighbor] = State::on_front;
          front.push_back(neighbor);
        }
      }
    }
  }
  return order;
}

}  // namespace lapgraph
