"""Compare rates fairly on a machine whose speed drifts: in turns, and round by round."""

import argparse
import statistics
from collections.abc import Sequence


def add_rounds_option(parser: argparse.ArgumentParser, default: int = 5) -> None:
    parser.add_argument(
        "--rounds",
        type=_positive,
        default=default,
        help="turns for each contestant (default: %(default)s)",
    )


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number, 1 or more")
    return int(text)


def median_ratio(rates: Sequence[float], against: Sequence[float]) -> float:
    """Each sequence has a rate for every round."""
    return statistics.median(ours / theirs for ours, theirs in zip(rates, against, strict=True))
