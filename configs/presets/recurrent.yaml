# `fast` with memory. To give it something to remember, set observations.velocities=off.
extends: fast
learner: recurrent_sac
reward:
  inputs: sas  # two positions show a speed
