// The public C++ interface: trees, graphs, solves, local clusters and partitions.
#pragma once

#include "lapgraph/core/csr.hpp"
#include "lapgraph/core/product.hpp"
#include "lapgraph/graph/implicit_radius_graph.hpp"
#include "lapgraph/graph/knn_graph.hpp"
#include "lapgraph/graph/listed_graph.hpp"
#include "lapgraph/graph/radius_graph.hpp"
#include "lapgraph/local/batch.hpp"
#include "lapgraph/local/measures.hpp"
#include "lapgraph/partition/merge_tree.hpp"
#include "lapgraph/partition/refine.hpp"
#include "lapgraph/solve/solver.hpp"
