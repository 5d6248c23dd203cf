"""How steep the affinities are for a classifier."""


def sharpness_for(labelled_share: float) -> float:
    """A steep kernel carries a few labels far, and a flat one averages the noise of many."""
    return 12 - 9 * labelled_share
