defaults:
  - auto
  - _self_

mode: offline
