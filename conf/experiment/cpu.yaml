# @package _global_
# Real news on a laptop. These sizes are the defaults; give data.path and scorer.data.path.
data:
  path: null
