"""Running each tile's tasks on the worker that holds the tile."""

# mypy: allow-untyped-calls

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from distributed import Client, Future

from lapgraph.dask._stages import unique_name

#: One result for each tile, held on the workers.
Futures = list[Future[Any]]

# Dask's work stealing passes over tasks of this name. Under any other, an idle worker would drag
# a whole tile across the network for one step.
_NEVER_STOLEN = "split-shuffle"


class Placement:
    """A home for each tile. It is only a preference, so Dask recomputes a lost tile elsewhere."""

    def __init__(self, client: Client, n_tiles: int) -> None:
        """Gives each thread an equal run of consecutive tiles, which keeps most halos local."""
        client.wait_for_workers(1)
        self._client = client
        workers = sorted(client.nthreads().items())
        slots = [worker for worker, threads in workers for _ in range(threads)]
        self._homes = [slots[tile * len(slots) // n_tiles] for tile in range(n_tiles)]

    def map(self, function: Callable[..., Any], *arguments: Any) -> Futures:
        """Call `function` for each tile. A list has an argument for each; others are shared."""
        tiles_of = defaultdict(list)
        for tile, home in enumerate(self._homes):
            tiles_of[home].append(tile)
        name = unique_name(_NEVER_STOLEN)
        futures: dict[int, Future[Any]] = {}
        for home, tiles in tiles_of.items():
            submitted = self._client.map(
                function,
                *([a[tile] if isinstance(a, list) else a for tile in tiles] for a in arguments),
                key=[(name, tile) for tile in tiles],
                workers=[home],
                allow_other_workers=True,
            )
            futures.update(zip(tiles, submitted, strict=True))
        return [futures[tile] for tile in range(len(self._homes))]

    def collect(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """As `map`, but brings the results here."""
        return list(self._client.gather(self.map(function, *arguments)))

    def follow(self, tiles: Futures) -> None:
        """Adopt the new home of any tile that has moved, as after the loss of a worker."""
        holders = self._client.who_has(tiles)
        for tile, future in enumerate(tiles):
            if holders[future.key] and self._homes[tile] not in holders[future.key]:
                self._homes[tile] = holders[future.key][0]
