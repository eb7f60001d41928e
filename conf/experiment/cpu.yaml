# @package _global_
# Real news on a laptop. Give data.path and scorer.data.path.
defaults:
  - override /scorer: short

data:
  path: null
