length:
  _target_: biasnews.detectors.nulls.Length
