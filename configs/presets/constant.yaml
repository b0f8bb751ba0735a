# A control: `fast` with a constant in place of the discriminator's reward. It shows how much of the
# score comes from staying alive and from behaviour cloning.
extends: fast
reward: constant
