"""Minimising a costly function over a grid."""

from collections.abc import Callable, Sequence


def descend(
    cost: Callable[[tuple[int, ...]], float],
    start: Sequence[int],
    ranges: Sequence[range],
    steps: Sequence[int] = (1,),
) -> tuple[int, ...]:
    """Walks downhill along one axis at a time, with each length of step in turn.

    Positions are revisited, so `cost` should remember its answers.
    """
    best = tuple(start)
    for step in steps:
        previous = None
        while best != previous:
            previous = best
            for axis, allowed in enumerate(ranges):
                for move in (step, -step):
                    while best[axis] + move in allowed:
                        trial = (*best[:axis], best[axis] + move, *best[axis + 1 :])
                        # The margin keeps rounding errors from steering the walk on level ground.
                        if not cost(trial) < cost(best) - 1e-7 * abs(cost(best)) - 1e-20:
                            break
                        best = trial
    return best
