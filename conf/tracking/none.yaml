defaults:
  - auto
  - _self_

mode: none
