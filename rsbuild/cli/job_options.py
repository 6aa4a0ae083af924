"""The options by which `run` and `verify` describe a job."""

from __future__ import annotations

import argparse
from pathlib import Path

_VALUES = """\
values:
  1.5   0x10   true   1,2,3      a number, or those of a vector, array or matrix; or FILE.npy
  width   height   depth         a number too: that size of the launch
  in   out   FILE[:TYPE]         an allocation: the first input, the output, or a picture or .npy file
  zeros:TYPE[:SIZE]              a new allocation, such as zeros:int:256
  self                           the script, for an rs_script
  linear:wrap                    a sampler

--set, --invoke and --pass happen in the order given."""


def add_job_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _VALUES, argparse.RawDescriptionHelpFormatter
    parser.add_argument("script", type=Path, help="bitcode, a folder with some, or the .rs file that it was made from")
    parser.add_argument("inputs", type=Path, nargs="*", metavar="input", help="a PNG, JPEG or .npy file")
    parser.add_argument("-k", "--kernel", help="a kernel or reduction")
    for verb, form, summary in (
        ("set", "NAME=VALUE", "set a variable"),
        ("invoke", "NAME[=VALUE,...]", "call an invokable"),
        ("pass", "KERNEL[=NAME]", "run another kernel first, and set a variable to its output"),
    ):
        parser.add_argument(
            f"--{verb}", dest="steps", action="append", default=[], metavar=form, help=summary,
            type=lambda text, verb=verb: (verb, text),  # type: ignore[misc]
        )  # fmt: skip
    parser.add_argument("--size", metavar="WxH", help="the size of the launch, if no input gives it")
    parser.add_argument("--flavor", choices=("standalone", "support"), default="standalone")
