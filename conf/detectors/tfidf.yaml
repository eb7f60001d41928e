tfidf:
  _target_: biasnews.detectors.tfidf.Tfidf
  learns: true
  regularisation: 0.1
