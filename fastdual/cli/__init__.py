"""The command line. Bad input gets one line and exit status 2."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from .. import __version__
from ..errors import FastdualError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fastdual", description="Exact derivatives, on SIMD kernels."
    )
    parser.add_argument("--version", action="version", version=f"fastdual {__version__}")
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("function", help='a formula such as "x**2 * sin(y)", or file.py:function')
    shared.add_argument(
        "--at",
        nargs="+",
        action="extend",
        default=[],
        metavar="[NAME=]VALUE",
        help="a number, a list as 1,2,3, or a .npy file",
    )
    shared.add_argument(
        "--grid",
        nargs=3,
        action="append",
        default=[],
        metavar=("[NAME=]START", "STOP", "N"),
        help="evenly spaced points",
    )
    shared.add_argument("--order", type=int, default=1, help="of the derivative (default 1)")
    shared.add_argument("--wrt", metavar="NAMES", help="the variables to differentiate in, as x,y")
    shared.add_argument("--dtype", choices=["float64", "float32", "complex128", "complex64"])
    shared.add_argument("--target", choices=["avx512", "avx2", "sse2", "neon"])
    commands = parser.add_subparsers(dest="command", required=True)
    evaluate = commands.add_parser(
        "eval", parents=[shared], help="print or save values and derivatives"
    )
    evaluate.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="write a .csv or .npy file"
    )
    evaluate.add_argument("--plot", type=Path, metavar="FILE", help="draw a .png or .svg file")
    inspect = commands.add_parser(
        "inspect", parents=[shared], help="show the code that a derivative runs"
    )
    inspect.add_argument(
        "--show", nargs="+", choices=["explain", "graph", "llvm", "native"], default=["native"]
    )
    inspect.add_argument("--whole", action="store_true", help="more than the hot loop")
    inspect.add_argument("--scalar", action="store_true", help="the form for one point")
    inspect.add_argument(
        "--html", type=Path, metavar="FILE", help="write one page with all of them"
    )
    commands.add_parser("check", parents=[shared], help="report where a derivative is suspect")
    commands.add_parser("info", help="show the processor, target, threads and cache")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if arguments is None else arguments
    # A space keeps -x**2 and -1e-3 from being read as options.
    words = [f" {word}" if re.match(r"-(?!-|[oh]$)", word) else word for word in words]
    options = _parser().parse_args(words)
    from . import commands

    if options.command in ("eval", "check") and options.target:
        os.environ["FASTDUAL_TARGET"] = options.target
    try:
        return int(
            getattr(commands, {"eval": "evaluate"}.get(options.command, options.command))(options)
        )
    except BrokenPipeError:
        # The flush at exit must not fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        kind = "" if isinstance(error, FastdualError) else f"{type(error).__name__}: "
        print(f"fastdual: {kind}{error}", file=sys.stderr)
        return 2
