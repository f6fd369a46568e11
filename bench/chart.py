"""Draws the README's chart from the output of run.py."""

import argparse
import re
from pathlib import Path

from matplotlib import pyplot, ticker

TITLES = {
    "documented": "Pointwise kernels",
    "fused": "Fused kernels",
    "rows": "Softmax, norms, losses",
    "matmul": "Matmul",
    "attention": "Attention",
    "to-launch": "Compiling",
    "large-to-launch": "Compiling large tiles",
    "launches": "One launch",
}
SUMMARY = re.compile(r"  against triton: geometric mean (\S+), least (\S+), most (\S+)")


def read_summaries(lines: list[str]) -> dict[str, list[float]]:
    summaries, suite = {}, ""
    for line in lines:
        if "(each ratio is" in line:
            suite = line.split()[0]
        elif found := SUMMARY.fullmatch(line):
            summaries[suite] = [float(number) for number in found.groups()]
    return summaries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_of_run", type=Path)
    parser.add_argument("chart", type=Path)
    options = parser.parse_args()
    lines = options.output_of_run.read_text().splitlines()
    summaries = read_summaries(lines)

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tile", "font.family": "sans-serif"})
    figure, axes = pyplot.subplots(figsize=(8, 3.6), layout="constrained")
    for title, (mean, least, most) in ((title, summaries[suite]) for suite, title in TITLES.items()):
        axes.barh(title, mean - 1, left=1, height=0.6, color="#4c8bd6")
        axes.plot([least, most], [title, title], "|-", color="#333333", linewidth=1)
        axes.annotate(f"{mean:.2f}", (1, title), (6, -3), ("axes fraction", "data"), "offset points")
    axes.axvline(1, color="#333333", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}x"))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set(title=lines[0], xlabel="Tile's speed over Triton's: geometric mean, least and most")
    figure.savefig(options.chart, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
