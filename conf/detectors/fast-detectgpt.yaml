fast-detectgpt:
  _target_: biasnews.detectors.zero_shot.FastDetectGpt
  model: ${evaluate.language_model}
