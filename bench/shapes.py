"""Other sizes for the same suites, to show what holds beyond the ones that Tile was tuned on."""

import random

# run.py sets it. Each number gives another set, and 0 the usual one.
draw = 0


def vary(size: int) -> int:
    """Within a half of `size`, and as well aligned up to 64."""
    if not draw or size < 16:
        return size
    unit = min(size & -size, 64, 1 << size.bit_length() - 4)
    count = round(size // unit * random.Random(f"{draw} {size}").uniform(0.55, 1.45))
    return unit * (count | size // unit & 1)
