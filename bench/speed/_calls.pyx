# distutils: language = c++
# cython: cpp_locals = True, boundscheck = False, wraparound = False
"""The loops of the call-cost benchmark in Cython, and the way in to those in C++."""

cimport lapgraph as lg

cdef extern from "_calls.hpp" namespace "calls" nogil:
    double cpp_push "calls::push"(const lg.Graph&, lg.PushOptions, int) except +
    double cpp_cluster "calls::cluster"(const lg.Graph&, const lg.ClusterOptions&, int) except +
    double cpp_smooth "calls::smooth"(
        const lg.Laplacian&, lg.Values, double, lg.Output, int
    ) except +


cdef class Loops:
    cdef lg.Graph graph
    cdef lg.Laplacian laplacian
    cdef bint in_cpp

    def __init__(self, const double[:, ::1] X, double radius, bint in_cpp):
        tree = lg.KdTree(lg.Points(&X[0, 0], X.shape[0], X.shape[1]))
        self.graph = lg.radius_graph(tree, radius)
        self.laplacian = lg.Laplacian(self.graph)
        self.in_cpp = in_cpp

    def push(self, double alpha, double eps, int count):
        cdef double total = 0
        cdef lg.Node seed
        options = lg.PushOptions()
        options.alpha, options.eps = alpha, eps
        if self.in_cpp:
            return cpp_push(self.graph, options, count)
        with nogil:
            workspace = lg.LocalWorkspace()
            for seed in range(count):
                total += lg.pagerank(self.graph, seed, options, workspace).rows.size()
        return total

    def cluster(self, double alpha, double eps, int count):
        cdef double total = 0
        cdef lg.Node seed
        options = lg.ClusterOptions()
        options.alpha, options.eps = alpha, eps
        if self.in_cpp:
            return cpp_cluster(self.graph, options, count)
        with nogil:
            workspace = lg.LocalWorkspace()
            for seed in range(count):
                total += lg.local_cluster(self.graph, seed, options, workspace).normalized_cut
        return total

    def smooth(self, const double[::1] y, double rho, int count):
        cdef double[::1] f = y.copy()
        cdef double total = 0
        cdef int i
        values, output = lg.Values(&y[0], len(y)), lg.Output(&f[0], len(f))
        if self.in_cpp:
            return cpp_smooth(self.laplacian, values, rho, output, count)
        with nogil:
            workspace = lg.SolveWorkspace()
            for i in range(count):
                lg.Solver(self.laplacian, rho).smooth(values, output, workspace)
                total += f[i]
        return total
