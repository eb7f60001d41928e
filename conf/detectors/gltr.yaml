gltr:
  _target_: biasnews.detectors.zero_shot.Gltr
  model: ${evaluate.language_model}
