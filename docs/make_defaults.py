"""Write the tables of regimes into training.md: python docs/make_defaults.py"""

import re
from collections.abc import Iterable
from pathlib import Path

from dbncli.training.defaults import regimes
from dbncli.training.defaults.regimes import AdamRegime, Blend, RbmRegime, Regime, UpDownRegime

PAGE = Path(__file__).with_name("training.md")
START, END = "<!-- Written by docs/make_defaults.py -->", "<!-- End of the written tables -->"


def page() -> str:
    """Return the page, with fresh tables between its two marks."""
    declared = vars(regimes).values()
    tables = (
        _table(
            ["Regime", "When", "Why", "Batch", "Updates", "Rate", "Weight decay"],
            (_regime(each) for each in declared if isinstance(each, Regime)),
        ),
        _table(
            ["Variant", "Follows the number of", "Absent at", "In full at", "Why"],
            (_blend(each) for each in declared if isinstance(each, Blend)),
        ),
    )
    before, _, after = re.split(f"{START}|{END}", PAGE.read_text(encoding="utf-8"))
    return before + "\n\n".join([START, *tables, END]) + after


def _regime(regime: Regime) -> list[str]:
    per_root, fewest = regime.length
    return [
        f"`{regime.name}`",
        regime.when,
        regime.reason,
        str(regime.batch_size),
        f"{per_root} √n, at least {fewest:,}",
        _rate(regime),
        _decay(regime),
    ]


def _decay(regime: Regime) -> str:
    bounds = [f"{decay:f}".rstrip("0") for decay in dict.fromkeys(regime.weight_decay)]
    follows_rows = isinstance(regime, AdamRegime) and len(bounds) > 1
    return (f"{regime.decay_rows:,} / n, from " if follows_rows else "") + " to ".join(bounds)


def _rate(regime: Regime) -> str:
    if isinstance(regime, AdamRegime):
        return f"{regime.step} / w, at most {regime.highest_rate}"
    if isinstance(regime, UpDownRegime):
        usual, wide = regime.rates
        top = f"{usual}" + f", or {wide} if wide" * (wide != usual)
        return top + f"; below the top, {regime.lower_share:.0%} of that" * (regime.lower_share < 1)
    assert isinstance(regime, RbmRegime)
    if regime is regimes.CONVOLUTION:
        return "by the filters"
    return "r" if regime.slowdown == 1 else f"r / {regime.slowdown}"


def _blend(blend: Blend) -> list[str]:
    return [f"`{blend.name}`", blend.when, f"{blend.none_at:,}", f"{blend.full_at:,}", blend.reason]


def _table(head: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
