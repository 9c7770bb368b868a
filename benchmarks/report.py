"""A benchmark's result, and tables of results."""

import re
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

# Peers that most people run. The page shows them even where another is faster.
USUAL_WAYS = (
    "Ultralytics",
    "tf.data",
    "torchvision",
    "pycocotools",
    "OpenCV, usual",
    "struct loop with `min` and `max`",
    "`np.loadtxt`",
)
AIM = 2
_MOST_NAMED = 2
_LEAST_SHARE_SHOWN = 0.1
_RATIO = re.compile(r"([\d.]+)x")


@dataclass
class Result:
    title: str
    seconds: float
    peers: dict[str, float] = field(default_factory=dict)
    note: str = ""
    parts: dict[str, float] = field(default_factory=dict)  # shares of our time

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=self.peers.__getitem__)

    @property
    def speed_up(self) -> float:
        return self.peers[self.fastest_peer] / self.seconds

    @property
    def is_under_the_aim(self) -> bool:
        return bool(self.peers) and round(self.speed_up, 1) < AIM

    def rounded(self) -> "Result":
        peers = {name: _three_digits(seconds) for name, seconds in self.peers.items()}
        return replace(self, seconds=_three_digits(self.seconds), peers=peers)

    def record(self, benchmark: Any) -> None:
        """pytest-benchmark's own statistics are of whole rounds, so this travels beside them."""
        benchmark.extra_info.update(asdict(self))


def _three_digits(value: float) -> float:
    return float(f"{value:.3g}")


def duration(seconds: float) -> str:
    rounded = _three_digits(seconds)
    if rounded >= 1:
        return f"{rounded:g} s"
    if rounded >= 1e-3:
        return f"{rounded * 1e3:g} ms"
    return f"{rounded * 1e6:g} µs"


def _times(ratio: float) -> str:
    return f"{ratio:.{1 if ratio >= 0.995 else 2}f}x"


def table(results: list[Result]) -> str:
    """A row for each case."""
    header = [
        "| Job | Ours | Peers, fastest first | Speed-up | Our time |",
        "|---|--:|---|--:|---|",
    ]
    return "\n".join([*header, *map(_row, results)])


def _row(result: Result) -> str:
    ranked = sorted(result.peers, key=result.peers.__getitem__)
    peers = ", ".join(f"{name} {duration(result.peers[name])}" for name in ranked)
    ours = ", ".join(filter(None, [duration(result.seconds), result.note]))
    speed_up = _times(result.speed_up) if ranked else ""
    return f"| {result.title} | {ours} | {peers} | {speed_up} | {_reason([result])} |"


def summary(by_job: dict[str, list[Result]]) -> str:
    """A row for each job, with the range of its cases."""
    header = [
        f"| Job | Ours | Over the fastest peer | Over the usual way | Our time, if under {AIM}x |",
        "|---|--:|---|---|---|",
    ]
    return "\n".join([*header, *(_summary_row(*job) for job in by_job.items())])


def _summary_row(job: str, cases: list[Result]) -> str:
    ours = _range(duration, (case.seconds for case in cases))
    notes = _merged_notes([case.note for case in cases])
    fastest = ""
    if raced := [case for case in cases if case.peers]:
        tuned = [case for case in raced if case.fastest_peer not in USUAL_WAYS] or raced
        ratios = _range(_times, (case.speed_up for case in tuned))
        fastest = f"**{ratios}** {_listed([case.fastest_peer for case in tuned])}"
    usual = [
        f"{_range(_times, found)} {name}"
        for name in USUAL_WAYS
        if (found := [case.peers[name] / case.seconds for case in cases if name in case.peers])
        and name not in fastest
    ]
    cells = job, ", ".join(filter(None, [ours, notes])), fastest, "; ".join(usual), _reason(cases)
    return f"| {' | '.join(cells)} |"


def _reason(cases: list[Result]) -> str:
    """The larger parts of our time in the worst case under the aim. A floor is a reason too."""
    slow = [case for case in cases if case.is_under_the_aim]
    if not slow:
        return ""
    if not all(case.parts or case.note for case in slow):
        return "**not measured**"
    parts = min(slow, key=lambda case: case.speed_up).parts
    largest = sorted(parts, key=parts.__getitem__, reverse=True)
    shown = [work for work in largest if parts[work] >= _LEAST_SHARE_SHOWN]
    return "; ".join(f"{work} {parts[work]:.0%}" for work in shown)


def _listed(peers: list[str]) -> str:
    names = list(
        dict.fromkeys(re.sub(r"^NumPy (in|at|to|into) .*", "NumPy", peer) for peer in peers)
    )
    return ", or ".join(names) if len(names) <= _MOST_NAMED else f"{names[0]}, and others"


def _range(show: Callable[[float], str], values: Iterable[float]) -> str:
    values = list(values)
    return " to ".join(dict.fromkeys([show(min(values)), show(max(values))]))


def _merged_notes(notes: list[str]) -> str:
    """Notes that differ only in their ratios become ranges. Any others are left to the data."""
    if len(notes) == 1:
        return notes[0]
    wordings = {_RATIO.sub("{}", note) for note in notes}
    if len(wordings) > 1:
        return ""
    columns = zip(*(map(float, _RATIO.findall(note)) for note in notes))
    return wordings.pop().format(*(_range(_times, ratios) for ratios in columns))
