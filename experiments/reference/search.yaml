# The search that every row of the leaderboard gets: four candidates, each run once on each of two tasks.
# A row that is a reward varies nothing but the reward. docs/benchmark.md has the method.
seed: 1
margin: 0.05  # by which another candidate's mean score over the curve must beat the first's

searches:
  locomotion:
    steps: {hopper: 45000, ant: 100000}
    rows:
      fast:
        settings: {extends: fast}
        candidates: &discriminator
          - {}
          - {reward.learning_rate: 3.0e-4}
          - {reward.width: 128, reward.depth: 2}
          - {reward.regularisers: {gradient_penalty: {target: 0, weight: 1}}}
      gail:
        settings: {extends: fast, reward.function: gail}
        candidates: &unregularised
          - {reward.regularisers: none}
          - {reward.regularisers: none, reward.learning_rate: 1.0e-4}
          - {reward.regularisers: spectral_norm}
          - {reward.regularisers: {gradient_penalty: {target: 0, weight: 1}}}
      dac:
        settings: {extends: fast}
        candidates:
          - {reward.regularisers: {gradient_penalty: {target: 1, weight: 10}}}
          - {reward.regularisers: {gradient_penalty: {target: 1, weight: 10}}, reward.learning_rate: 3.0e-4}
          - {reward.regularisers: {gradient_penalty: {target: 1, weight: 1}}}
          - {reward.regularisers: {gradient_penalty: {target: 1, weight: 1}}, reward.learning_rate: 3.0e-4}
      constant:
        settings: {extends: constant}
        candidates: &values [{}, {reward.value: 0.1}, {reward.value: 0.3}, {reward.value: 3}]
      bc:
        settings: {extends: bc}
        candidates:
          - {pretrain.steps: 2000}
          - {pretrain.steps: 500}
          - {pretrain.steps: 10000, pretrain.learning_rate: 3.0e-4}
          - {pretrain.steps: 30000, pretrain.decay: 1}
      pwil:
        settings: {extends: fast, reward: pwil}
        candidates:
          - {reward.sharpness: 1}
          - {reward.sharpness: 1, reward.scale: 15}
          - {reward.sharpness: 0.5}
          - {reward.sharpness: 2.5}
      plain:
        settings: {extends: fast, pretrain.steps: 0, pretrain.learning_rate: 1.0e-4, replay.policy_per_expert: none}
        candidates: *discriminator
      sqil:
        settings: {extends: fast, reward: sqil}
        candidates: [{}, {reward.value: 0.3}, {reward.value: 3}, {reward.value: 10}]
      iq_learn:
        settings:
          <<: &soft_q {extends: fast, reward: none, replay.policy_per_expert: 1}
          learner: iq_learn
          learner.tau: 0.04
          learner.critic_learning_rate: 2.0e-3
          learner.policy_learning_rate: 3.0e-4
          learner.temperature: 0.02
          learner.value_term: v0
        candidates:
          - {}
          - {learner.value_term: value}
          - {learner.policy_learning_rate: 1.0e-3}
          - {observations.absorbing: false, learner.discount: 0.97, learner.cloning_weight: 1}
      ls_iq:
        settings:
          <<: *soft_q
          learner: ls_iq
          learner.tau: 0.02
          learner.critic_learning_rate: 3.0e-3
          learner.policy_learning_rate: 3.0e-4
          learner.temperature: 0.05
          learner.lasting_termination: true
          learner.policy_term: q
          learner.expert_target: bootstrap
        candidates:
          - {}
          - {learner.expert_target: fixed}
          - {learner.policy_learning_rate: 1.0e-3}
          - {observations.absorbing: false, learner.discount: 0.97, learner.cloning_weight: 1}
      drail:
        settings: {extends: drail}
        candidates:
          - {reward.width: 64}
          - {}
          - {reward.width: 64, reward.regularisers: none}
          - {reward.regularisers: none, reward.learning_rate: 1.0e-4}
      csil:
        settings:
          <<: *soft_q
          reward: coherent
          pretrain: {steps: 12000, batch_size: 128}
          learner: csil
          learner.frequencies: 16
          learner.tau: 0.04
          learner.critic_learning_rate: 2.0e-3
          learner.critic_pretraining_rate: 1.0e-3
          learner.policy_learning_rate: 1.0e-4
          learner.slope_penalty: 0.1
          learner.temperature: 0.03
        candidates:
          - {}
          - {learner.temperature: 0.1}
          - {learner.policy_learning_rate: 3.0e-4}
          - {observations.absorbing: false, learner.discount: 0.97, learner.cloning_weight: 1}
      gaifo:
        settings: {extends: fast, demos.actions: false, reward.inputs: ss, reward.function: gail}
        candidates: *unregularised
      amp:
        settings: {extends: fast, demos.actions: false, reward.inputs: ss, reward.objective: least_squares, reward.function: amp}
        candidates:
          - reward.regularisers: &amp {gradient_penalty: {at: expert, target: 0, weight: 5}, output_decay: {weight: 0.05}}
          - {reward.regularisers: *amp, reward.learning_rate: 3.0e-4}
          - reward.regularisers: &milder {gradient_penalty: {at: expert, target: 0, weight: 0.5}, output_decay: {weight: 0.05}}
          - {reward.regularisers: *milder, reward.learning_rate: 3.0e-4}

  # A row that has had the search above keeps its result, and gets a section for each environment.
  # There a value may be given for each.
  human:
    steps: {pusht-20: 300000, door: 90000}
    rows:
      steer:
        settings: {extends: steer}
        candidates:
          - {}
          - {reward.learning_rate: 1.5e-4}
          - {reward.inputs: ss}
          - {reward.regularisers: spectral_norm}
      flow:
        settings: {extends: flow}
        candidates: [{}, {pretrain.steps: 3000}, {pretrain.steps: 30000}, {pretrain.learning_rate: 5.0e-4}]
      nearest:
        settings: {extends: nearest}
        candidates: [{}, {chunk: 2}, {chunk: 16}, {chunk: 32}]
      bc:
        settings:
          <<: &chunks {chunk: 8, observations.goal: true, learner.policy_width: 256, pretrain.decay: 1}
          learner.policy_depth: 3
          pretrain.learning_rate: 2.0e-3
        candidates: [{pretrain.steps: 10000}, {pretrain.steps: 3000}, {pretrain.steps: 30000}, {pretrain.steps: 10000, chunk: 16}]
      steer+constant:
        settings: {extends: steer, reward: constant}
        candidates: [{}, {reward.value: 0.1}, {reward.value: 0.3}, {reward.value: 3}]
      steer+pwil:
        settings: {extends: steer, reward: pwil, reward.stride: 20, reward.scale: 1}
        candidates:
          - {reward.actions: false, reward.sharpness: 1}
          - {reward.actions: false, reward.sharpness: 2.5}
          - {reward.actions: false}
          - {reward.sharpness: 2.5}
      steer+drail:
        settings: {extends: steer, reward: drail, reward.width: 64}
        candidates:
          - {reward.learning_rate: 5.0e-4}
          - {reward.learning_rate: 1.0e-4}
          - {reward.learning_rate: 5.0e-4, reward.regularisers: none}
          - {reward.learning_rate: 5.0e-4, reward.regularisers: none, reward.inputs: sa}
      # A chunk of the door's has 14 times the columns of Push-T's, and the entropy and the critic's
      # slope are sums over them. With Push-T's values, both learners lose their clone at once.
      fast:
        settings:
          <<: &on_chunks
            <<: *chunks
            steps: 900000
            envs: 50
            pretrain.steps: 10000
            replay.start: 10000
            replay.ratio: 8
            learner.critic_width: 128
            learner.discount: {pusht: 0.99, door-human: 0.97}
          learner.n_step: 1
          learner.learning_rate: {pusht: 2.0e-3, door-human: 3.0e-4}
          learner.initial_temperature: {pusht: 0.1, door-human: 0.003}
        candidates:
          - learner.cloning_weight: &light {pusht: 50, door-human: 500}
          - learner.cloning_weight: &heavy {pusht: 500, door-human: 5000}
          - {learner.cloning_weight: *light, reward.function: gail, reward.inputs: s}
          - {learner.cloning_weight: *heavy, reward.function: gail, reward.inputs: s}
      iq_learn:
        settings:
          <<: *on_chunks
          learner.policy_learning_rate: 3.0e-4
          learner.temperature: {pusht: 0.02, door-human: 0.001}
        candidates:
          - {learner.cloning_weight: *light, learner.value_term: v0}
          - {learner.cloning_weight: *heavy, learner.value_term: v0}
          - {learner.cloning_weight: *light, learner.value_term: value}
          - {learner.cloning_weight: {pusht: 5, door-human: 50}, learner.value_term: v0}
