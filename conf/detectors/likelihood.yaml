likelihood:
  _target_: biasnews.detectors.zero_shot.Likelihood
  model: ${evaluate.language_model}
