# @package _global_
# One model per side, sampled in four ways.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      side: left,right
      decoding: nucleus,top_k,pure,greedy
