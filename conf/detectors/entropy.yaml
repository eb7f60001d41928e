entropy:
  _target_: biasnews.detectors.zero_shot.Entropy
  model: ${evaluate.language_model}
