#!/bin/bash
# Make the table of docs/discrete.md: `taskset -c 0 experiments/discrete/run.sh runs/discrete`.
# It prints a line for each run: task, method, seed, final score and CPU seconds.
set -eu
out=${1:?name a folder for the runs}
mkdir -p "$out"
TIMEFORMAT='%U %S'

for task in CartPole-v1 Acrobot-v1 MountainCar-v0 LunarLander-v3; do
  demos=$out/$task-demos
  if [ ! -d "$demos" ]; then
    ail expert --env $task --out "$out/$task-expert" >&2
    ail demos record "$out/$task-expert" --episodes 10 --out "$demos" >&2
  fi
  for method in fast constant bc states_alone; do
    flags=(--preset $method)
    [ $method != states_alone ] || flags=(--set demos.actions=off)
    for seed in 11 12 13; do
      run=$out/$task-$method-$seed
      # Each run compiles its own programs, as a first one does.
      { time JAX_ENABLE_COMPILATION_CACHE=false ail run --env $task --demos "$demos" "${flags[@]}" \
        --seed $seed --out "$run" --overwrite >"$run.log" 2>&1; } 2>"$run.time"
      score=$(sed -n 's/.*"final_score": \([^,]*\).*/\1/p' "$run/result.json")
      awk -v run="$task $method $seed" -v score="$score" \
        '{ printf "%s %.2f %.0f\n", run, score, $1 + $2 }' "$run.time"
    done
  done
done
