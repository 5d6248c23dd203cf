"""Simulations of the level and the power of the tests of fit: ``python -m bench.fit_tests``."""
