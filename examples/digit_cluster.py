"""Pick one handwritten digit and find the images like it, without looking at any label.

python examples/digit_cluster.py [--seed ROW] [--out FILE]
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import lapgraph as lg

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=3, help="the row of the image to start from")
parser.add_argument("--out", default="digit_cluster.png")
args = parser.parse_args()

X, digit = load_digits(return_X_y=True)
cluster = lg.local_cluster(X, args.seed)

alike = digit == digit[args.seed]
found = alike[cluster.nodes].sum()
summary = (
    f"{found} of the {alike.sum()} images labelled {digit[args.seed]}, "
    f"and {len(cluster.nodes) - found} others"
)
print(f"The cluster has {summary}.")
print(f"The search swept {len(cluster.profile.order)} of {len(X)} images.")

figure, (gallery, curve) = plt.subplots(1, 2, figsize=(11, 4.6), layout="constrained")
members = cluster.profile.order[: len(cluster.nodes)]
per_line = int(np.sqrt(1.3 * len(members))) + 1
sheet = np.ones((9 * -(-len(members) // per_line), 9 * per_line, 3))
for place, row in enumerate(members):
    top, left = 9 * (place // per_line), 9 * (place % per_line)
    ink = (0, 0.4, 0.9) if row == args.seed else (0, 0, 0) if alike[row] else (0.9, 0.1, 0.1)
    sheet[top : top + 8, left : left + 8] -= X[row].reshape(8, 8, 1) / 16 * (1 - np.array(ink))
gallery.imshow(sheet)
gallery.set_axis_off()
gallery.set_title(f"{summary}\nin sweep order; the seed in blue, other labels in red", fontsize=10)

lg.plot.sweep_profile(cluster, ax=curve)
curve.set_title("The cluster lies at the first deep valley of the sweep", fontsize=10)
figure.savefig(args.out, dpi=130)
print(f"Wrote {args.out}")
