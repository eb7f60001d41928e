# @package _global_
# Does slant grow with size?
hydra:
  sweeper:
    params:
      model: distilgpt2,gpt2,gpt2-medium
      side: left,right
