// hypre's conjugate gradients with BoomerAMG, in one process.
#include <HYPRE.h>
#include <HYPRE_krylov.h>
#include <HYPRE_parcsr_ls.h>

#include <numeric>
#include <vector>

struct System {
  std::vector<int> rows;
  HYPRE_IJMatrix matrix;
  HYPRE_IJVector vectors[2];
};

/// Copies a matrix and a right-hand side into hypre's form.
extern "C" System* assemble(int n, int* starts, int* columns, double* values, double* b) {
  [[maybe_unused]] static const int started = (MPI_Init(nullptr, nullptr), HYPRE_Init());
  auto* system = new System{std::vector<int>(n), {}, {}};
  std::iota(system->rows.begin(), system->rows.end(), 0);
  std::vector<int> lengths(n);
  for (int i = 0; i < n; ++i) lengths[i] = starts[i + 1] - starts[i];
  HYPRE_IJMatrixCreate(MPI_COMM_SELF, 0, n - 1, 0, n - 1, &system->matrix);
  HYPRE_IJMatrixSetObjectType(system->matrix, HYPRE_PARCSR);
  HYPRE_IJMatrixSetDiagOffdSizes(system->matrix, lengths.data(), std::vector<int>(n).data());
  HYPRE_IJMatrixInitialize(system->matrix);
  HYPRE_IJMatrixSetValues(system->matrix, n, lengths.data(), system->rows.data(), columns, values);
  HYPRE_IJMatrixAssemble(system->matrix);
  for (HYPRE_IJVector& vector : system->vectors) {
    HYPRE_IJVectorCreate(MPI_COMM_SELF, 0, n - 1, &vector);
    HYPRE_IJVectorSetObjectType(vector, HYPRE_PARCSR);
    HYPRE_IJVectorInitialize(vector);
    HYPRE_IJVectorSetValues(vector, n, system->rows.data(), b);
    HYPRE_IJVectorAssemble(vector);
  }
  return system;
}

/// `aggressive` is the number of levels that coarsen twice.
extern "C" void solve(System* system, double rtol, int aggressive, double* out) {
  HYPRE_ParCSRMatrix matrix;
  HYPRE_ParVector b, x;
  HYPRE_IJMatrixGetObject(system->matrix, (void**)&matrix);
  HYPRE_IJVectorGetObject(system->vectors[0], (void**)&b);
  HYPRE_IJVectorGetObject(system->vectors[1], (void**)&x);
  HYPRE_ParVectorSetConstantValues(x, 0);
  HYPRE_Solver cg, cycle;
  HYPRE_BoomerAMGCreate(&cycle);
  HYPRE_BoomerAMGSetTol(cycle, 0);
  HYPRE_BoomerAMGSetMaxIter(cycle, 1);
  HYPRE_BoomerAMGSetAggNumLevels(cycle, aggressive);
  HYPRE_ParCSRPCGCreate(MPI_COMM_SELF, &cg);
  HYPRE_PCGSetTol(cg, rtol);
  HYPRE_PCGSetTwoNorm(cg, 1);
  HYPRE_ParCSRPCGSetPrecond(cg, HYPRE_BoomerAMGSolve, HYPRE_BoomerAMGSetup, cycle);
  HYPRE_ParCSRPCGSetup(cg, matrix, b, x);
  HYPRE_ParCSRPCGSolve(cg, matrix, b, x);
  HYPRE_IJVectorGetValues(system->vectors[1], system->rows.size(), system->rows.data(), out);
  HYPRE_ParCSRPCGDestroy(cg);
  HYPRE_BoomerAMGDestroy(cycle);
}
