# The trials of `tradeoffs` on the study's other five tasks. It needs the adroit extra, and downloads 1.4 GB.
extends: tradeoffs
tasks: [pen, door, hammer, door-human, hammer-human]
settings:
  demos.source: official
