defaults:
  - auto
  - _self_

# With no GPU, hardware.devices=N runs N processes on the CPU.
devices: auto
