methods: [tiny.yaml, idea.yaml]
tasks: [hopper]
seeds: [0, 1]
