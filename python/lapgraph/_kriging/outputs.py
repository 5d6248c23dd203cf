"""The models of several outputs, of which those that are missing in the same rows share one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lapgraph._graphs import Indices
from lapgraph._input import Floats
from lapgraph._kriging.model import Model


@dataclass(frozen=True)
class Models:
    each: Sequence[Model]
    of_output: Indices

    def mean(self, rows: Floats, threads: int) -> Floats:
        return np.asarray(self.gather(lambda model: model.mean(rows, threads)))

    def mean_and_std(
        self, rows: Floats, threads: int, *, include_noise: bool
    ) -> tuple[Floats, Floats]:
        mean, std = self.gather(
            lambda model: model.mean_and_std(rows, threads, include_noise=include_noise)
        )
        return mean, std

    def estimate(self, rows: Floats, threads: int) -> tuple[Floats, Floats]:
        mean, std = self.gather(lambda model: model.estimate(rows, threads))
        return mean, std

    def half_width(self, coverage: float, include_noise: bool) -> Floats:
        return np.asarray(self.gather(lambda each: each.errors.half_width(coverage, include_noise)))

    def outputs(self) -> Iterator[tuple[int, Model, int]]:
        """Each output, with its model and its place among that model's outputs."""
        for output, k in enumerate(self.of_output):
            yield output, self.each[k], int(np.sum(self.of_output[:output] == k))

    def gather(self, ask: Callable[[Model], Any]) -> Any:
        """The models' answers, whose last axes are their outputs, in the order of all outputs."""
        if len(self.each) == 1:
            return ask(self.each[0])
        answers = np.concatenate([ask(model) for model in self.each], axis=-1)
        return answers[..., np.argsort(np.argsort(self.of_output, kind="stable"))]

    def state(self) -> dict[str, Any]:
        return {"each": [model.state() for model in self.each], "of_output": self.of_output}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        return cls([Model.restore(each) for each in state["each"]], state["of_output"])
