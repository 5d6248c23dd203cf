"""Labelling a map by the CF conventions, so that GDAL, and with it any GIS, can place it."""

import warnings
from typing import Any

import numpy as np

from lapgraph._input import Columns, in_degrees

_ON_GLOBE = (
    {"axis": "X", "standard_name": "longitude", "units": "degrees_east"},
    {"axis": "Y", "standard_name": "latitude", "units": "degrees_north"},
)
_MAPPING = "spatial_ref"


def crs_of_points(columns: Columns) -> Any:
    """The pyproj CRS of the first two clean columns, or None. A bare globe is taken as WGS 84."""
    crs = columns.crs or ("EPSG:4326" if columns.place else None)
    return crs and in_degrees(crs)


def crs_of_raster(raster: Any) -> Any:
    """The pyproj CRS in a DataArray's grid mapping, or None."""
    for coordinate in raster.coords.values():
        if {"crs_wkt", "spatial_ref", "grid_mapping_name"} & coordinate.attrs.keys():
            from pyproj import CRS

            return CRS.from_cf(coordinate.attrs)
    return None


def placed(dataset: Any, crs: Any, east: str, north: str) -> Any:
    """The map with its CRS, and with north up. `east` and `north` name two of its coordinates."""
    for name, attributes in zip((east, north), _axis_attributes(crs), strict=True):
        dataset[name].attrs.update(attributes)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # What CF has no parameter for is still in the WKT.
        dataset = dataset.assign_coords({_MAPPING: ((), 0, crs.to_cf())})
    for layer in dataset.data_vars.values():
        layer.attrs["grid_mapping"] = _MAPPING
    if {east, north} <= set(dataset.dims):
        dataset = dataset.transpose(..., north, east)
        if dataset[north][0] < dataset[north][-1]:
            dataset = dataset.isel({north: slice(None, None, -1)})
    return dataset


def encoded(dataset: Any) -> Any:
    """The map, told how to be saved: NaN is no data, and coordinates have no gaps."""
    for name, variable in dataset.variables.items():
        variable.encoding["_FillValue"] = np.nan if name in dataset.data_vars else None
        if variable.dtype.kind in "mM":
            variable.encoding["dtype"] = "float64"  # The classic format has no 64-bit integers.
    return dataset


def _axis_attributes(crs: Any) -> list[dict[str, str]]:
    unit = crs.axis_info[0].unit_conversion_factor
    if crs.is_geographic:
        in_other_unit = {} if in_degrees(crs) == crs else {"units": crs.axis_info[0].unit_name}
        return [each | in_other_unit for each in _ON_GLOBE]
    units = "m" if unit == 1 else f"{unit} m"
    return [
        {"axis": axis.upper(), "standard_name": f"projection_{axis}_coordinate", "units": units}
        for axis in "xy"
    ]
