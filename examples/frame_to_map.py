"""From a data frame of scattered heights and depths to a saved map, around Vancouver Island."""

import matplotlib.pyplot as plt
import xarray as xr
from matplotlib.cbook import get_sample_data

import lapgraph as lg

with get_sample_data("topobathy.npz") as sample:
    truth = xr.DataArray(sample["topo"], {"lat": sample["latitude"], "lon": sample["longitude"]})
table = truth.to_dataframe("height").reset_index().sample(3000, random_state=0)

model = lg.Kriging(metric="great_circle").fit(table[["lat", "lon"]], table["height"])
heights = model.grid(spacing=0.01, max_distance=10)  # degrees, kilometres
heights.to_netcdf("heights.nc")
heights["prediction"].plot(cmap="BrBG_r", size=5, aspect=1.6)
plt.savefig("heights.png")
print(heights)
