"""`ail video`."""

import argparse
from pathlib import Path

from ail.cli.options import check_roll_out_flags
from ail.errors import InputError
from ail.tasks import TASKS


def command(options: argparse.Namespace) -> int:
    """Write the video."""
    check_roll_out_flags(options)
    if not (0 < options.seconds <= 600 and 32 <= options.size <= 1920):
        raise InputError("--seconds must be above 0 and at most 600, and --size from 32 to 1920.")
    from ail.video import files, renderer

    run = Path(options.run).expanduser()
    out = (options.out or (run if run.is_dir() else Path()) / "video.gif").expanduser()
    save = files.saver(out)
    no_renderer = renderer.choose()  # before MuJoCo is imported
    from ail.runs.directory import RunDirectory
    from ail.saved.policy import load_policy
    from ail.settings.values import is_none
    from ail.video.film import film

    policy = load_policy(options.run, options.env)
    if no_renderer and (policy.env not in TASKS or TASKS[policy.env].needs_opengl):
        raise no_renderer
    source = options.demos or ("bundled" if options.run == "bundled" else None)
    if source is None and run.is_dir():
        source = (RunDirectory(run).read_config() or {}).get("demos", {}).get("source")
    source = None if is_none(source) else source
    save(*film(policy, source, options.seed, options.seconds, options.size))
    print(f"Saved {out}")
    return 0
