extends: bc
pretrain.steps: 20
learner: {policy_width: 8, critic_width: 8}
