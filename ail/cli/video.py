"""`ail video`."""

import argparse
from pathlib import Path
from typing import Any

from ail.cli.options import SOURCE_HELP, add_roll_out_flags, check_roll_out_flags
from ail.errors import InputError


def register(commands: Any) -> None:
    """Add the command."""
    summary = "film a trained policy beside a demonstration; needs no display"
    parser = commands.add_parser("video", help=summary, description=summary)
    add_roll_out_flags(parser, episodes=None)
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help=".gif or .mp4; default: video.gif in the run")
    add("--demos", metavar="SOURCE", help=f"{SOURCE_HELP}, or none; default: the run's")
    add("--seconds", type=float, default=8, help="at most; default: %(default)s")
    add("--size", type=int, default=320, metavar="PIXELS", help="of each side; default: 320")
    parser.set_defaults(command=command)


def command(options: argparse.Namespace) -> int:
    """Write the video."""
    check_roll_out_flags(options)
    if not (0 < options.seconds <= 600 and 32 <= options.size <= 1920):
        raise InputError("--seconds must be above 0 and at most 600, and --size from 32 to 1920.")
    from ail.video import files, renderer

    run = Path(options.run).expanduser()
    out = (options.out or (run if run.is_dir() else Path()) / "video.gif").expanduser()
    save = files.saver(out)
    renderer.choose()  # before MuJoCo is imported
    from ail.runs.directory import RunDirectory
    from ail.saved.policy import load_policy
    from ail.settings.values import is_none
    from ail.video.film import film

    policy = load_policy(options.run, options.env)
    source = options.demos or ("bundled" if options.run == "bundled" else None)
    if source is None and run.is_dir():
        source = (RunDirectory(run).read_config() or {}).get("demos", {}).get("source")
    source = None if is_none(source) else source
    save(*film(policy, source, options.seed, options.seconds, options.size))
    print(f"Saved {out}")
    return 0
