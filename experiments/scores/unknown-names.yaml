# The recipe on our own tasks, as `robots.py` disguises them. Set `tasks` and `demos.source` for each.
extends: held-out.yaml
tasks: [robots:Robot1-v0]
seeds: [106]
