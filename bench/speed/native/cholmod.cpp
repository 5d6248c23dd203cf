// CHOLMOD's factor of a symmetric matrix, in the minimum degree order.
#include <suitesparse/cholmod.h>

#include <algorithm>

struct Factor {
  cholmod_common common;
  cholmod_factor* factor;
  cholmod_dense *x, *y, *e;
};

extern "C" Factor* factorize(int n, int* starts, int* columns, double* values) {
  auto* made = new Factor{};
  cholmod_start(&made->common);
  made->common.nmethods = 1;
  made->common.method[0].ordering = CHOLMOD_AMD;
  const size_t size = n, entries = starts[n];
  cholmod_sparse matrix{size,    size, entries,     starts,       columns,        nullptr, values,
                        nullptr, 1,    CHOLMOD_INT, CHOLMOD_REAL, CHOLMOD_DOUBLE, true,    true};
  made->factor = cholmod_analyze(&matrix, &made->common);
  cholmod_factorize(&matrix, made->factor, &made->common);
  return made;
}

/// The simplicial form solves one vector faster.
extern "C" void simplify(Factor* made) {
  cholmod_change_factor(CHOLMOD_REAL, false, false, true, true, made->factor, &made->common);
}

extern "C" void solve(Factor* made, double* b, double* x) {
  const size_t n = made->factor->n;
  cholmod_dense given{n, 1, n, n, b, nullptr, CHOLMOD_REAL, CHOLMOD_DOUBLE};
  cholmod_solve2(CHOLMOD_A, made->factor, &given, nullptr, &made->x, nullptr, &made->y, &made->e,
                 &made->common);
  std::copy_n(static_cast<double*>(made->x->x), n, x);
}

extern "C" void release(Factor* made) {
  for (cholmod_dense** dense : {&made->x, &made->y, &made->e})
    cholmod_free_dense(dense, &made->common);
  cholmod_free_factor(&made->factor, &made->common);
  delete made;
}
