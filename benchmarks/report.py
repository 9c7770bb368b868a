"""Turns pytest-benchmark's results into tables."""

from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.race import OURS


@dataclass
class Result:
    title: str
    area: str
    ours: float = 0.0
    peers: dict[str, float] = field(default_factory=dict)
    floor: tuple[str, float] | None = None
    megabytes: float | None = None

    @property
    def ratio(self) -> float | None:
        return min(self.peers.values()) / self.ours if self.peers else None


def results_in(runs) -> list[Result]:
    results: dict[str, Result] = {}
    for run in runs:
        area = Path(run["fullname"].split("::")[0]).stem.removeprefix("test_")
        result = results.setdefault(run["group"], Result(run["group"], area))
        info = run["extra_info"]
        seconds = run["stats"]["median"] / info["per"]
        if info["contender"] == OURS:
            result.ours, result.megabytes = seconds, info.get("megabytes")
        elif info["floor"]:
            result.floor = info["contender"], seconds
        else:
            result.peers[info["contender"]] = seconds
    return [result for result in results.values() if result.ours]


def duration(seconds: float) -> str:
    unit, scale = next((u for u in (("s", 1), ("ms", 1e-3)) if seconds >= u[1]), ("µs", 1e-6))
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def table(results: list[Result]) -> str:
    rows = ["| Job | Ours | Peers, fastest first | Speed-up | Floor |", "|---|--:|---|--:|---|"]
    for result in results:
        peers = sorted(result.peers.items(), key=lambda peer: peer[1])
        floor = ""
        if result.floor:
            floor = f"{result.ours / result.floor[1]:.1f}x {result.floor[0]}"
        cells = (
            result.title,
            duration(result.ours) + (f", {result.megabytes:.0f} MB" if result.megabytes else ""),
            ", ".join(f"{name} {duration(seconds)}" for name, seconds in peers),
            f"**{result.ratio:.1f}x**" if result.ratio else "",
            floor,
        )
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)
