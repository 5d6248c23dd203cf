"""Timings as text and as Markdown tables."""

from collections.abc import Iterable, Sequence

from bench.results import CaseResult, Timing

TIMES = "\N{MULTIPLICATION SIGN}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table, without the columns that are empty in every row."""
    rows = list(rows)
    used = [i for i in range(len(header)) if any(row[i] for row in rows)]
    lines = [header, ["---"] * len(header), *rows] if rows else []
    return "\n".join("| " + " | ".join(line[i] for i in used) + " |" for line in lines)


def figure(value: float) -> str:
    """Three significant digits, with no exponent for large values."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(timing: Timing | None) -> str:
    if timing is None:
        return ""
    if timing.status not in ("done", "stopped"):
        return timing.status
    bound = "> " if timing.status == "stopped" else ""
    if timing.seconds < 1:
        return f"{bound}{figure(1000 * timing.seconds)} ms"
    return f"{bound}{figure(timing.seconds)} s"


def memory(timing: Timing | None) -> str:
    if timing is None or timing.status != "done":
        return ""
    return f"{timing.peak_mb:,.0f} MB" if timing.peak_mb >= 1 else "< 1 MB"


def ratio(result: CaseResult, *, all_cores: bool = False, presorted: bool = False) -> str:
    """The fastest peer's time over ours."""
    ours = result.ours(all_cores=all_cores, presorted=presorted)
    peer = result.best_peer(all_cores=all_cores, presorted=presorted)
    if ours is None or peer is None:
        return ""
    value = peer.seconds / ours.seconds
    return f"{'> ' if peer.status == 'stopped' else ''}{value:.{2 if value < 2 else 1}f}{TIMES}"


def describe(timing: Timing) -> str:
    setting = "pre-sorted" if timing.presorted else f"threads={timing.threads}"
    cells = f"{timing.contender:36}{setting:12}{duration(timing):>12}{memory(timing):>11}"
    return f"{cells}  {_facts(timing)}".rstrip()


def default_tables(results: dict[str, CaseResult]) -> str:
    """Each case against its fastest peer, then every contender."""
    return f"{ratio_table(results)}\n\n{contender_table(results)}"


def ratio_table(results: dict[str, CaseResult]) -> str:
    def row(result: CaseResult) -> list[str]:
        peer = result.best_peer()
        return [
            result.title,
            duration(result.ours()),
            f"{peer.contender}: {duration(peer)}" if peer else "",
            f"**{ratio(result)}**" if ratio(result) else "",
            _targets(result),
            ratio(result, all_cores=True),
            ratio(result, presorted=True),
        ]

    header = [
        "Job",
        "lapgraph",
        "Fastest peer",
        "Ratio",
        "Targets",
        "All cores",
        "Pre-sorted",
    ]
    return table(header, map(row, results.values()))


def contender_table(results: dict[str, CaseResult]) -> str:
    rows = []
    for result in results.values():
        by_setting = {(t.contender, t.threads > 1, t.presorted): t for t in result.timings}
        plain = [t for t in result.timings if t.threads == 1 and not t.presorted]
        rows += [
            [
                result.title if timing.is_ours else "",
                timing.contender,
                duration(timing),
                duration(by_setting.get((timing.contender, True, False))),
                duration(by_setting.get((timing.contender, False, True))),
                memory(timing),
                _facts(timing),
            ]
            for timing in plain
        ]
    header = [
        "Job",
        "Contender",
        "One thread",
        "All cores",
        "Pre-sorted",
        "Peak memory",
        "Notes",
    ]
    return table(header, rows)


def _targets(result: CaseResult) -> str:
    ours, peer = result.ours(), result.best_peer()
    if ours is None or peer is None:
        return ""
    return ", ".join(
        f"{target:g}{TIMES} {'met' if peer.seconds >= target * ours.seconds else 'missed'}"
        for target in result.targets
        if target is not None
    )


def _facts(timing: Timing) -> str:
    return ", ".join(f"{name}: {figure(value)}" for name, value in timing.facts.items())
