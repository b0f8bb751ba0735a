# A control: play the chunk of actions that follows the nearest demonstrated state.
by_rule: [chunk, observations.columns, observations.spread_floor]
steps: 0
learner: nearest
eval:
  episodes: 100
