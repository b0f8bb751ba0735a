# DRAIL (Lai et al., 2024) in place of the discriminator of `fast`, whose spectral norm and rate it keeps.
extends: fast
reward: drail
