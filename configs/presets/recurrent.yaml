# `fast-1` with memory. To give it something to remember, set observations.velocities=off.
extends: fast-1
learner: recurrent_sac
reward:
  inputs: sas  # two positions show a speed
