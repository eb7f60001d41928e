lrr:
  _target_: biasnews.detectors.zero_shot.Lrr
  model: ${evaluate.language_model}
