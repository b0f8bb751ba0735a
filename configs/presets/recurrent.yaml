# A small SAC with memory. To give it something to remember, set observations.velocities=off.
extends: shared/small_sac.yaml
learner: recurrent_sac
reward:
  inputs: sas  # two positions show a speed
