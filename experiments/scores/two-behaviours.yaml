# The recipe on a Walker2d that sometimes stands still. Set `demos.source`.
extends: held-out.yaml
tasks: [walker2d]
