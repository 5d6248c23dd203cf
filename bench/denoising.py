"""How near the default fit comes to the best rho, on real terrain with added noise.

python -m bench.denoising
"""

import numpy as np
from matplotlib import cbook

from bench.tables import table
from lapgraph import LaplacianSmoothing
from lapgraph._solve.smoother import Smoother


def main() -> None:
    terrain = cbook.get_sample_data("jacksboro_fault_dem.npz")["elevation"].astype(float)
    rng = np.random.default_rng(0)
    chosen = rng.permutation(terrain.size)[:20_000]
    X, truth = np.indices(terrain.shape).reshape(2, -1).T[chosen], terrain.ravel()[chosen]

    def error(fitted: np.ndarray) -> float:
        return float(np.sqrt(np.mean((fitted.ravel() - truth) ** 2)))

    rows = []
    for noise in (20, 50, 150):
        y = truth + noise * rng.standard_normal(len(truth))
        model = LaplacianSmoothing().fit(X, y)
        graph, mass = model.graph_, np.ones(len(y))
        # The oracle knows the truth, and tries 21 values of rho for each order.
        lengths = np.geomspace(0.1, 30, 21) / np.median(graph.degree)
        best = [
            min(error(Smoother(graph, mass, t**s, s, 1, 1e-4).smooth(y[:, None])) for t in lengths)
            for s in (1, 2)
        ]
        ours = error(model.fitted_values_)
        figures = [f"{value:.1f}" for value in (model.noise_std_, ours, *best)]
        rows.append([str(noise), *figures, str(model.order_), f"{ours / min(best):.3f}"])
    header = ["Noise sd", "`noise_std_`", "Default", "Best rho, order 1", "Best rho, order 2"]
    print(table([*header, "`order_`", "Ratio to the best"], rows))


if __name__ == "__main__":
    main()
