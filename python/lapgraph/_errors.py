"""The exceptions of the package."""


class ConvergenceError(RuntimeError):
    """An iteration did not reach its tolerance. No result is returned in that case."""

    __module__ = "lapgraph"


class TooLargeError(MemoryError, ValueError):
    """The arguments ask for more memory than is available. Raised before the work starts."""

    __module__ = "lapgraph"


class TooManyEdges(Exception):
    """Raised by the core with its estimate of the edges, for the caller to explain."""
