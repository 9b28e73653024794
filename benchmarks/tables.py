"""Markdown output."""

from collections.abc import Iterable, Mapping, Sequence


def print_facts(facts: Mapping[str, object]) -> None:
    for name, value in facts.items():
        print(f"- {name}: {value}", flush=True)


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as soon as it has been measured."""
    print(f"\n## {title}\n")
    _print_row(columns)
    _print_row(["---"] + ["---:"] * (len(columns) - 1))
    for row in rows:
        _print_row(row)


def _print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def rate(rows_per_second: float) -> str:
    """Three significant digits, which is more than a rerun reproduces."""
    return f"{float(f'{rows_per_second:.3g}'):,.0f}"


def at_least(value: float, target: float) -> str:
    return _verdict(f"at least {target:g}", value >= target)


def at_most(value: float, target: float) -> str:
    return _verdict(f"at most {target:g}", value <= target)


def between(value: float, low: float, high: float) -> str:
    return _verdict(f"{low:g} to {high:g}", low <= value <= high)


def _verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else '**missed**'}"
