"""Prints times and ratios. chart.py reads these lines."""

import dataclasses
import statistics

from timing import Times


@dataclasses.dataclass
class Report:
    """Each ratio is the peer's time over Tile's, so above 1 Tile is faster."""

    ratios: dict[str, list[float]] = dataclasses.field(default_factory=dict)

    def add(self, label: str, times: Times, traffic: int = 0, operations: int = 0) -> None:
        line = f"{label:44}{times['tile'] * 1e6:10.2f} us" + (
            f"{traffic / times['tile'] / 1e9:7.0f} GB/s" if traffic else ""
        )
        line += f"{operations / times['tile'] / 1e12:8.3g} TFLOP/s" if operations else ""
        for peer in sorted(times.keys() - {"tile"}):
            self.ratios.setdefault(peer, []).append(times[peer] / times["tile"])
            line += f"   {peer} {self.ratios[peer][-1]:5.2f}"
        print(line, flush=True)

    def summarize(self) -> None:
        for peer, ratios in self.ratios.items():
            mean, least, most = statistics.geometric_mean(ratios), min(ratios), max(ratios)
            print(f"  against {peer}: geometric mean {mean:.2f}, least {least:.2f}, most {most:.2f}")
