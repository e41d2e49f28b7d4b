"""Results as a table, a CSV or .npy file, or a plot. A file appears whole or not at all."""

from __future__ import annotations

import contextlib
import csv
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ..errors import ArgumentValueError

Columns: TypeAlias = dict[str, np.ndarray[Any, Any]]

_ROWS_AT_ONCE = 50_000
_MOST_SHOWN = 40  # in a terminal


def with_progress(count: int, step: int, what: str) -> Iterator[slice]:
    parts: Any = range(0, count, step)
    if len(parts) > 4 and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        parts = track(parts, what, console=Console(stderr=True), transient=True)
    return (slice(start, start + step) for start in parts)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    path = path.resolve()
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield partial
        os.replace(partial, path)
    except OSError as error:
        raise ArgumentValueError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _rows(columns: Columns, what: str) -> Iterator[tuple[str, ...]]:
    for part in with_progress(next(iter(columns.values())).size, _ROWS_AT_ONCE, what):
        yield from zip(*(_spelled(column.flat[part]) for column in columns.values()), strict=True)


def _spelled(numbers: np.ndarray[Any, Any]) -> Iterator[str]:
    """Python is quicker than NumPy, but would give a float32 the digits of a float64."""
    return map(str, numbers.tolist() if numbers.dtype == np.float64 else numbers)


def show(columns: Columns) -> None:
    count = next(iter(columns.values())).size
    is_cut = count > _MOST_SHOWN and sys.stdout.isatty()
    if is_cut:
        picks = np.linspace(0, count - 1, _MOST_SHOWN // 2 + 1).astype(int)
        columns = {name: column.flat[picks] for name, column in columns.items()}
    widths = [
        max(len(name), *(len(str(x)) for x in column.flat[:1000]), 0)
        for name, column in columns.items()
    ]
    print("  ".join(map(str.ljust, columns, widths)).rstrip())
    for row in _rows(columns, "Printing"):
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    if is_cut:
        print(f"({len(picks)} of {count:,} rows; --output FILE.csv or FILE.npy keeps them all)")


def write(columns: Columns, results: list[str], path: Path) -> None:
    """A .npy file holds the results alone, stacked if there are several."""
    with replacing(path) as partial:
        if path.suffix == ".npy":
            np.save(
                partial,
                np.stack([columns[name] for name in results])
                if results[1:]
                else columns[results[0]],
            )
            return
        with open(partial, "w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(columns)
            writer.writerows(_rows(columns, "Writing"))


def plot(x: str, columns: Columns, curves: list[str], title: str, path: Path) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise ArgumentValueError(
            "--plot needs matplotlib; install it, or fastdual's `plot` extra"
        ) from None
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    order = np.argsort(columns[x].real)
    for name in curves:
        axes.plot(columns[x].real[order], columns[name].real[order], label=name)
    axes.set_xlabel(x)
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    with replacing(path) as partial:
        figure.savefig(partial, dpi=130)
