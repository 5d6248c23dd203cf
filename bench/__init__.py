"""Benchmarks of lapgraph beside its peers. Start with ``python -m bench --help``."""
