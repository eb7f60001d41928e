formatting:
  _target_: biasnews.detectors.nulls.Formatting
