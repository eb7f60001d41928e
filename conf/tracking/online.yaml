defaults:
  - auto
  - _self_

mode: online
