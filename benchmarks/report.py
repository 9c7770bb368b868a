"""A benchmark's result, and a table of results."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass
class Result:
    title: str
    seconds: float
    peers: dict[str, float] = field(default_factory=dict)
    note: str = ""

    def record(self, benchmark: Any) -> None:
        """pytest-benchmark's own statistics are of whole rounds, so this travels beside them."""
        benchmark.extra_info.update(asdict(self))


def duration(seconds: float) -> str:
    rounded = float(f"{seconds:.3g}")
    if rounded >= 1:
        return f"{rounded:g} s"
    if rounded >= 1e-3:
        return f"{rounded * 1e3:g} ms"
    return f"{rounded * 1e6:g} µs"


def table(results: list[Result]) -> str:
    header = ["| Job | Ours | Peers, fastest first | Speed-up |", "|---|--:|---|--:|"]
    return "\n".join([*header, *map(_row, results)])


def _row(result: Result) -> str:
    ranked = sorted(result.peers, key=result.peers.__getitem__)
    peers = ", ".join(f"{name} {duration(result.peers[name])}" for name in ranked)
    ours = ", ".join(filter(None, [duration(result.seconds), result.note]))
    speed_up = ""
    if ranked:
        ratio = result.peers[ranked[0]] / result.seconds
        decimals = 1 if ratio >= 0.995 else 2
        speed_up = f"**{ratio:.{decimals}f}x**"
    return f"| {result.title} | {ours} | {peers} | {speed_up} |"
