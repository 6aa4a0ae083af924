"""The options by which `run` and `verify` describe a job."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from rsbuild.cli.source_options import add_source_arguments
from rsbuild.model.flavor import PYTHON_FLAVORS

if TYPE_CHECKING:
    from rsbuild.api.jobs.job import Request

_VALUES = """\
values:
  1.5   0x10   true   1,2,3      a number, or those of a vector, array or matrix; or FILE.npy
  width   height   depth         a number too: that size of the launch
  in   out   FILE[:TYPE]         an allocation: the first input, the output, or a picture or .npy file
  zeros[:TYPE][:SIZE]            a new allocation, such as zeros:int:256; or noise[:TYPE][:SIZE]
  FILE:nv21[:WxH]                a camera frame; also nv12, yv12 and i420
  Y,U,V:planes[:WxH[:R,C,P]]     its planes, with the row stride, and the row and pixel strides of chroma
  self                           the script, for an rs_script
  linear:wrap                    a sampler

--set, --invoke and --pass happen in the order given."""


def add_job_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _VALUES, argparse.RawDescriptionHelpFormatter
    parser.add_argument("script", type=Path, help="source, bitcode, or a folder with some")
    parser.add_argument("inputs", type=Path, nargs="*", metavar="input", help="a PNG, JPEG or .npy file")
    parser.add_argument("-k", "--kernel", help="a kernel or reduction")
    for verb, form, summary in (
        ("set", "NAME=VALUE", "set a variable, or an argument of an OpenCL kernel"),
        ("invoke", "NAME[=VALUE,...]", "call an invokable"),
        ("pass", "KERNEL[=NAME]", "run another kernel first, and set a variable to its output"),
    ):
        parser.add_argument(
            f"--{verb}", dest="steps", action="append", default=[], metavar=form, help=summary,
            type=lambda text, verb=verb: (verb, *_halves(text)),  # type: ignore[misc]
        )  # fmt: skip
    parser.add_argument("--size", metavar="WxH", help="the size of the launch, if no input gives it")
    parser.add_argument("--range", metavar="X0:X1,Y0:Y1", help="launch over these cells only")
    parser.add_argument("--local-size", metavar="WxH", help="the size of an OpenCL work-group")
    parser.add_argument(
        "--type", dest="types", action="append", default=[], type=_halves, metavar="NAME=TYPE",
        help="the type of in, in2, out or a variable, where the bitcode has lost it",
    )  # fmt: skip
    parser.add_argument("--flavor", choices=sorted(PYTHON_FLAVORS), default="standalone")
    add_source_arguments(parser)


def request_of(args: argparse.Namespace) -> Request:
    from rsbuild.api.cell_types import parse_type
    from rsbuild.api.jobs.job import Request, parse_size, parse_spans

    return Request(
        args.inputs,
        args.steps,
        types={name: parse_type(text, f"--type {name}") for name, text in args.types},
        size=parse_size(args.size) if args.size else (),
        local_size=parse_size(args.local_size) if args.local_size else (),
        spans=parse_spans(args.range) if args.range else (),
    )


def _halves(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    return name.strip(), value.strip()
