"""`ail export`."""

import argparse
from pathlib import Path

from ail.errors import InputError, missing_extra
from ail.files import replacing


def command(options: argparse.Namespace) -> int:
    """Write the policy as an ONNX file, once that has been seen to act as the policy does."""
    run = Path(options.run).expanduser()
    out = (options.out or (run if run.is_dir() else Path()) / "policy.onnx").expanduser()
    if out.suffix.lower() != ".onnx" or out.is_dir() or not out.parent.is_dir():
        raise InputError(f"--out must be an .onnx file in a folder that exists, not {out}.")
    try:
        from ail.export.policy import BATCHES, STEPS, check, to_onnx
    except ModuleNotFoundError:
        raise missing_extra("ail export", "export") from None
    from ail.saved.policy import load_policy

    policy = load_policy(options.run, options.env)
    model = to_onnx(policy)
    difference = check(policy, contents := model.SerializeToString())
    with replacing(out) as file:
        file.write(contents)
    takes, gives = (
        ", ".join(x.name for x in side) for side in (model.graph.input, model.graph.output)
    )
    print(
        f"Saved {out}, which takes {takes} and gives {gives}. In onnxruntime its actions were "
        f"within {difference:.1g} of the policy's over {STEPS * sum(BATCHES)} steps."
    )
    return 0
