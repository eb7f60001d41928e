gltr:
  _target_: biasnews.detectors.gltr.Gltr
  model: openai-community/gpt2
