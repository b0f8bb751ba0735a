#!/bin/bash
# Make the runs of docs/discrete.md: `taskset -c 0 experiments/discrete.sh runs/discrete`.
set -eu
out=${1:?name a folder for the runs}

for task in CartPole-v1 Acrobot-v1 MountainCar-v0 LunarLander-v3; do
  demos=$out/$task.npz
  if [ ! -e "$demos" ]; then
    ail expert --env $task --out "$out/experts/$task"
    ail demos record "$out/experts/$task" --episodes 10 --out "$demos"
  fi
  ail sweep "$(dirname "$0")/reference/scores/discrete.yaml" --out "$out/sweeps/$task" --workers 1 \
    --set tasks=$task --set demos.source="$demos"
done
