"""Find a way for MuJoCo to draw with no display. It reads the choice once, when it is imported."""

import ctypes.util
import os
import subprocess
import sys

from ail.errors import InputError

_LIBRARIES = {"egl": "EGL", "osmesa": "OSMesa"}
_TRIAL = "import mujoco; c = mujoco.GLContext(8, 8); c.make_current(); c.free()"


def choose() -> InputError | None:
    """Set `MUJOCO_GL` to a back end that works, or return the error for a task that needs one."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # for environments that draw with pygame
    if sys.platform != "linux":
        return None
    found = [name for name, library in _LIBRARIES.items() if ctypes.util.find_library(library)]
    # A back end that fails can take its process down, so each is tried in another.
    for name in [os.environ["MUJOCO_GL"]] if os.environ.get("MUJOCO_GL") else found:
        variables = os.environ | {"MUJOCO_GL": name}
        trial = subprocess.run([sys.executable, "-c", _TRIAL], env=variables, capture_output=True)
        if not trial.returncode:
            os.environ["MUJOCO_GL"] = name
            return None
    os.environ["MUJOCO_GL"] = "disable"
    return InputError(
        "no renderer works without a display. Install one, as with `apt install libosmesa6` or "
        "`dnf install mesa-libOSMesa`, and leave MUJOCO_GL unset."
    )
