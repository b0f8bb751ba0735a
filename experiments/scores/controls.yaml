# What is left of the recipe without a discriminator.
extends: fast.yaml
methods: [constant, bc]
