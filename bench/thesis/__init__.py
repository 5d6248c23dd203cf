"""The experiments of the thesis, redone through lapgraph's public API."""
