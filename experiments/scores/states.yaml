# The recipe on 11 whole demonstrations, with their actions left out.
extends: fast.yaml
settings:
  demos: {actions: off, stride: 1}
