"""Putting blocks of questions to the tiles, and getting each block's answers back."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lapgraph.dask._stages import Stage
from lapgraph.dask._tables import Table, shuffle

#: Each block goes to the tiles by itself, so that computing a part of a map costs only that part,
#: until there would be more visits than this. Then blocks go in company.
_MOST_VISITS = 1000


def ask(tiles: Stage, questions: Stage, answer: Callable[..., Table], *arguments: Any) -> Stage:
    """For each table of questions, the rows of ``answer(tile, table, *arguments)``, by tile.

    The column "to" names each question's tile. An answer has a row for each question.
    """
    n_groups = min(max(_MOST_VISITS // len(tiles), 1), len(questions))
    replies = []
    for group in np.array_split(np.arange(len(questions)), n_groups):
        sent = shuffle(questions.only(*group).map(_signed), len(tiles))
        answers = Stage.zipped(_answered, tiles, sent, arguments=(answer, *arguments))
        replies.append(shuffle(answers, len(group)))
    return Stage.joined(*replies)


def _signed(table: Table, index: int) -> Table:
    return table | {"from": np.full_like(table["to"], index)}


def _answered(tile: Any, table: Table, answer: Callable[..., Table], *arguments: Any) -> Table:
    return answer(tile, table, *arguments) | {"to": table["from"], "row": table["row"]}
