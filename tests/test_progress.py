"""Progress bars: drawn when asked for, and without a trace otherwise."""

import numpy as np
import pytest
import tqdm
from oracles import U, grid

import lapgraph as lg
from lapgraph._progress import progress_bar


def test_a_shown_bar_draws_its_steps_and_its_text(capsys):
    with progress_bar(True, "seed", total=5) as bar:
        bar.describe("searching")
        bar.advance()
        bar.advance(4)
    assert bar.done == 5
    drawn = capsys.readouterr().err
    assert "searching" in drawn
    assert "5/5" in drawn


@pytest.mark.parametrize(
    "call",
    [
        lambda: lg.local_clusters(grid(8), [0, 1]),
        lambda: lg.smoothing_test(U[:50], np.arange(50), n_resamples=19),
    ],
)
def test_a_hidden_bar_makes_no_tqdm_and_so_no_thread(call, monkeypatch, capsys):
    monkeypatch.setattr(tqdm.tqdm, "__new__", lambda *_, **__: pytest.fail("made a tqdm"))
    call()
    assert capsys.readouterr().err == ""
