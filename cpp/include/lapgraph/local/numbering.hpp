// Consecutive numbers for the few nodes that a query meets.
#pragma once

#include "lapgraph/core/buffer.hpp"

namespace lapgraph::detail {

/// A hash table in place of an array over all nodes: it is as small as the query, so it stays in
/// the cache, and not even the first query pays for the size of the graph.
class Numbering {
 public:
  static constexpr Node absent = -1;

  /// Forgets every node, in constant time.
  void reset(Node n_nodes) {
    n_nodes_ = n_nodes;
    nodes_.clear();
    rebuild(10);
  }

  Node size() const { return static_cast<Node>(nodes_.size()); }
  Node node(Node number) const { return nodes_[number]; }
  Node find(Node node) const { return slots_[slot_of(node)].number; }

  /// The number of a node. A new node gets the next one.
  Node insert(Node node) {
    Slot& slot = slots_[slot_of(node)];
    if (slot.node == node) return slot.number;
    slot = {node, size()};
    nodes_.push_back(node);
    if (slots_.size() < n_nodes_ && 4 * nodes_.size() > slots_.size()) rebuild(bits_ + 2);
    return size() - 1;
  }

 private:
  struct Slot {
    Node node, number;
  };

  Offset slot_of(Node node) const {
    if (slots_.size() == n_nodes_) return node;
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    auto slot =
        static_cast<Offset>(static_cast<std::uint64_t>(node) * golden_ratio >> (64 - bits_));
    while (slots_[slot].node != node && slots_[slot].node != absent) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    return slot;
  }

  /// A table that would outgrow the graph becomes a plain array.
  void rebuild(int bits) {
    bits_ = bits;
    slots_.assign(std::min<Offset>(Offset{1} << bits, n_nodes_), {absent, absent});
    for (Node number = 0; number < size(); ++number) {
      slots_[slot_of(nodes_[number])] = {nodes_[number], number};
    }
  }

  Buffer<Slot> slots_;
  Buffer<Node> nodes_;
  Node n_nodes_ = 0;
  int bits_ = 0;
};

}  // namespace lapgraph::detail
