# What every run of the benchmark shares. docs/benchmark.md explains it.
# Published scores rest on this file, so never change what it fixes: add the next version beside it.

# The hash is of the task's bundled demonstrations. A score of 0 is the random return, and 1 the expert's.
tasks:
  hopper:
    steps: 45000
    demos_sha256: 773a7827ea55d4424c9acb8b54fc193cde7731880f2d08a0a9f5ef192cde5f79
    random_return: 15.81
    expert_return: 3384.15
  halfcheetah:
    steps: 180000
    demos_sha256: cb6d2c50d440375bdd3d3b3f72741f816cacf179d515fb676945519331d04156
    random_return: -268.55
    expert_return: 8330.20
  walker2d:
    steps: 180000
    demos_sha256: 74daa9c99682a3c61ef953bf40edbb05de4799c2d9f91834ddb7024d06e4cde8
    random_return: 0.97
    expert_return: 4514.13
  ant:
    steps: 300000
    demos_sha256: 64cd96b153f2e6fd400a0d11ce3e781b387a344b3e92cb770e1ee9e1aab8106b
    random_return: -54.45
    expert_return: 5224.02
  humanoid:
    steps: 300000
    demos_sha256: 491f32594472c89eea5b40e2ad1caa5129e390984aed0328e22aebd551e3e4a5
    random_return: 110.05
    expert_return: 7555.36
  pusht-20: &pusht
    env: pusht
    steps: 900000
    demos_sha256: ac936aed0d45c89b3478ebb1647363a126c67bfbcde4034daf9ef95904c5dee0
    random_return: 0  # so that the score is the return, which others publish
    expert_return: 1
    settings: {demos.trajectories: 20}
  pusht-50:
    <<: *pusht
    settings: {demos.trajectories: 50}
  door:
    env: door-human
    steps: 240000
    demos_sha256: e061e107e36a1667e4d8c948dcb37cda302f8512a50d406bfbeafbf1859039ee
    random_return: -68.91
    expert_return: 802.81
    settings: {demos.trajectories: 25, time_limit: 300}

# These take the place of a preset's own.
settings:
  protocol: null
  planned_steps: 0
  demos.source: bundled
  demos.seed: null  # the run's own, so that at one seed every method sees the same rows
  demos.expert_return: null
  pretrain.evaluations: 0
  eval.every: null  # a tenth of the run
  eval.episodes: 50
  eval.interim_episodes: 10
  eval.action: mode

# A run that sets one of these has another task, or has learnt elsewhere.
unset: [env_kwargs, time_limit, action_limit, start_from, reward.frozen]

tracks:
  sparse:
    summary: 11 trajectories at stride 20
    settings: {demos.trajectories: 11, demos.stride: 20, demos.actions: true}
    tasks: [hopper, halfcheetah, walker2d, ant, humanoid]
    seeds: [201, 202, 203, 204, 205]
    references: [fast, gail, dac, constant, bc, pwil, plain, sqil, iq_learn, ls_iq, drail]
  human:
    summary: whole demonstrations by people
    settings: {demos.stride: 1, demos.actions: true, eval.episodes: 100, eval.interim_episodes: 30}
    tasks: [pusht-20, pusht-50, door]
    seeds: [201, 202, 203, 204, 205]
    references: [steer, flow, nearest, bc, steer+constant, steer+pwil, steer+drail, fast, iq_learn]
  single:
    summary: one whole trajectory
    settings: {demos.trajectories: 1, demos.stride: 1, demos.actions: true}
    tasks: [hopper, halfcheetah, walker2d, ant, humanoid]
    seeds: [201, 202, 203]
    references: [fast, bc, pwil, iq_learn, ls_iq, csil]
  states:
    summary: 11 whole trajectories without their actions
    settings: {demos.trajectories: 11, demos.stride: 1, demos.actions: false}
    tasks: [hopper, halfcheetah, walker2d, ant, humanoid]
    seeds: [201, 202, 203]
    references: [fast, gaifo, amp]

# What tables and figures call the tasks and the references. The preset of a reference is reference/NAME.
labels:
  hopper: Hopper
  halfcheetah: HalfCheetah
  walker2d: Walker2d
  ant: Ant
  humanoid: Humanoid
  pusht-20: Push-T 20
  pusht-50: Push-T 50
  door: Door
  fast: fast
  gail: fast + GAIL reward
  dac: fast + DAC reward
  drail: fast + DRAIL reward
  pwil: fast + PWIL reward
  sqil: fast + SQIL reward
  gaifo: fast + GAIfO reward
  amp: fast + AMP reward
  constant: fast + constant reward
  plain: fast, no cloning or expert rows
  iq_learn: IQ-Learn
  ls_iq: LS-IQ
  csil: CSIL
  bc: BC
  steer: steer
  steer+drail: steer + DRAIL reward
  steer+pwil: steer + PWIL reward
  steer+constant: steer + constant reward
  flow: flow-matching BC
  nearest: nearest neighbour
