"""Write an EnvLogger log of random numbers, shaped like the study's Humanoid set.

It is the input for timing the reader, and needs an interpreter that has `envlogger==1.2`:
`python experiments/generate_log.py FOLDER EPISODES`.
"""

import sys
from pathlib import Path

import dm_env
import envlogger
import numpy as np
from envlogger.backends.riegeli_backend_writer import RiegeliBackendWriter

STEPS, OBSERVATION, ACTION = 1000, 376, 17


def main(folder: Path, episodes: int) -> None:
    """Write `episodes` episodes with the writer's defaults: transposed chunks under Brotli."""
    vars(np).update(unicode_=np.str_, string_=np.bytes_)  # envlogger uses these; NumPy 2 lacks them
    folder.mkdir(parents=True)
    writer, generator = RiegeliBackendWriter(str(folder)), np.random.default_rng(0)
    for _ in range(episodes):
        observations = generator.standard_normal((STEPS + 1, OBSERVATION), np.float32)
        writer.record_step(envlogger.StepData(dm_env.restart(observations[0]), None), True)
        for observation in observations[1:]:
            timestep = dm_env.transition(np.float32(1), observation)
            action = generator.random(ACTION, np.float32)
            writer.record_step(envlogger.StepData(timestep, action), False)
    writer.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
