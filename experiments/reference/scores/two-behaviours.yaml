# `fast` on a Walker2d that walks in some demonstrations, as a half-trained expert does, and stands
# still in others, as `constant` does:
#
#   ail expert --env walker2d --seed 1 --steps 300000 --set planned_steps=600000 --out walking
#   ail run --env walker2d --preset constant --seed 101 --out standing
#   python experiments/reference/scores/two_behaviours.py walking standing mixed.npz
#   ail sweep experiments/reference/scores/two-behaviours.yaml --set demos.source=mixed.npz --out DIR
#   make docs ARGS='--store two-behaviours DIR'
extends: held-out.yaml
tasks: [walker2d]
