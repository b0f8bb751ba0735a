# GAIL from observation (Torabi et al., 2018), with PPO in place of TRPO. It needs no actions.
extends: gail
reward:
  inputs: ss
