# The default and its clone on the door, and on Fetch from a script's demonstrations:
#
#   ail sweep experiments/reference/scores/handling.yaml --out DIR/door
#   python experiments/human/fetch.py fetch.npz
#   ail sweep experiments/reference/scores/handling.yaml --out DIR/fetch \
#     --set tasks=FetchPickAndPlace-v4 --set demos.source=fetch.npz
#   make docs ARGS='--store handling DIR'
tasks: [door-human]
seeds: [101, 102, 103]
methods:
  steer: auto
  flow: flow
settings:
  eval.interim_episodes: 5
  pretrain.evaluations: 0
