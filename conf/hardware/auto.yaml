accelerator: auto  # a GPU if there is one
devices: 1  # processes per job; auto is one per GPU
strategy: ddp  # or fsdp, which shards the weights and the optimiser
precision: auto  # bf16 where the machine runs it natively, else fp32
micro_batch_tokens: auto  # tokens per forward pass
sample_batch: auto  # prompts continued at once
activation_checkpointing: false
parallel_jobs: 1  # jobs of a sweep side by side; auto fills the GPUs
checkpoint_seconds: 180
