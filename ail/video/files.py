"""Write frames as GIF or MP4."""

import functools
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from ail.errors import InputError, missing_extra
from ail.files import replacing, writing

Saver = Callable[[list[Image.Image], float], None]
"""Takes the frames, and the seconds between two."""


def saver(path: Path) -> Saver:
    """Return what writes `path`, or refuse before any frame is drawn."""
    if not path.absolute().parent.is_dir():
        raise InputError(f"there is no folder {path.parent}. Check --out.")
    if path.suffix.lower() == ".gif":
        return functools.partial(_save_gif, path)
    if path.suffix.lower() != ".mp4":
        raise InputError(f"{path} names no format of video. End it in .gif or .mp4.")
    try:
        import imageio_ffmpeg  # noqa: F401
    except ImportError:
        raise missing_extra("MP4, unlike GIF,", "video") from None
    return functools.partial(_save_mp4, path)


def _save_gif(path: Path, frames: list[Image.Image], gap: float) -> None:
    palette = frames[0].quantize(64)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    with replacing(path) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=1000 * gap, loop=0)


def _save_mp4(path: Path, frames: list[Image.Image], gap: float) -> None:
    import imageio_ffmpeg

    with writing(path), tempfile.TemporaryDirectory() as folder:
        made = Path(folder) / "video.mp4"
        encoder = imageio_ffmpeg.write_frames(made, frames[0].size, fps=1 / gap, macro_block_size=2)
        encoder.send(None)
        for frame in frames:
            encoder.send(frame.tobytes())
        encoder.close()
        with made.open("rb") as whole, replacing(path) as file:
            shutil.copyfileobj(whole, file)
