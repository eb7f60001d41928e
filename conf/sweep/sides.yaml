# @package _global_
# Both sides and the placebo, three trainings each.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      side: left,right,both
      seed: 0,1,2
