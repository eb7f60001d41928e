# @package _global_
# Does the shift follow how slanted the training articles are?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      side: left,right
      train.skip_share: 0.0,0.3,0.6
