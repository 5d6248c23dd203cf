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


def ratio(slow: Timing | None, fast: Timing | None) -> str:
    if slow is None or fast is None:
        return ""
    value = slow.seconds / fast.seconds
    digits = 2 if value < 2 else 1 if value < 20 else 0
    return f"{'> ' if slow.status == 'stopped' else ''}{value:.{digits}f}{TIMES}"


def describe(timing: Timing) -> str:
    facts = ", ".join(f"{name}: {figure(value)}" for name, value in timing.facts.items())
    cells = f"{timing.contender:28}threads={timing.threads:<4}{duration(timing):>12}"
    return f"{cells}{memory(timing):>11}  {facts}".rstrip()


def ratio_table(results: dict[str, CaseResult]) -> str:
    """Each case against its fastest peer."""
    rivals = any(r.best_peer("SciPy") not in (None, r.best_peer()) for r in results.values())

    def row(result: CaseResult) -> list[str]:
        ours, peer = result.ours(), result.best_peer()
        return [
            result.title,
            duration(result.timings[0]),
            memory(ours),
            f"{peer.contender}: {duration(peer)}" if peer else "",
            f"**{ratio(peer, ours)}**" if peer and ours else "",
            ratio(result.best_peer("SciPy"), ours) if rivals else "",
            ratio(ours, result.ours(all_cores=True)),
        ]

    header = ["Job", "lapgraph", "Memory", "Fastest peer", "Ratio", "Over SciPy", "All cores"]
    return table(header, map(row, results.values()))
