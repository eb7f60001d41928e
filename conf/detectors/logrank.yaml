logrank:
  _target_: biasnews.detectors.zero_shot.LogRank
  model: ${evaluate.language_model}
