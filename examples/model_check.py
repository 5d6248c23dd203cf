"""Does a linear model of the diabetes data miss anything, and where?

The data ship with scikit-learn: ten measurements of 442 patients, and the progress of their
disease a year later (Efron, Hastie, Johnstone and Tibshirani 2004).
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression

import lapgraph as lg

# The columns come scaled alike, which a neighbourhood graph needs.
X, y = load_diabetes(return_X_y=True)
age, sex, bmi, pressure = X[:, :4].T

linear = lg.smoothing_test(X, y, null=LinearRegression())
print(f"Linear model: p = {linear.pvalue:.3f}")
print(f"The departure is clearest at {linear.degrees_of_freedom:.0f} degrees of freedom")

# The maps below show age acting in opposite ways on the two sexes. Terms picked on the same data
# flatter the second p-value, so read it as a description.
wider = np.column_stack([X, age * sex, bmi * pressure])
repaired = lg.smoothing_test(X, y, null=LinearRegression(), features=wider)
print(f"With age x sex and BMI x blood pressure: p = {repaired.pvalue:.3f}")

raw = load_diabetes(scaled=False).data
figure, (left, *maps) = plt.subplots(1, 3, figsize=(14, 4.2), layout="constrained")
lg.plot.null_distribution(linear, ax=left).set_title("The linear model is rejected")
reach = np.abs(linear.departure).max()
for ax, code in zip(maps, (1, 2), strict=True):
    rows = raw[:, 1] == code
    lg.plot.graph(None, raw[rows][:, [0, 2]], linear.departure[rows], cmap="coolwarm", ax=ax)
    ax.collections[-1].set_clim(-reach, reach)
    ax.set(title=f"Departure, sex {code} (red: worse than predicted)", aspect="auto")
    ax.set(xlabel="age", ylabel="body mass index")
figure.savefig("model_check.png", dpi=110)
print("Wrote model_check.png")
