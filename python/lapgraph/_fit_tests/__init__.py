"""Tests of fit: does y depend on X at all, and does a model miss anything?"""

from lapgraph._fit_tests.api import eigenmaps_test, smoothing_test
from lapgraph._fit_tests.result import FitTestResult

__all__ = ["FitTestResult", "eigenmaps_test", "smoothing_test"]
