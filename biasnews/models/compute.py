"""Where and at what precision one process computes."""

from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Compute:
    device: torch.device
    dtype: torch.dtype
    batch_tokens: int
    """Tokens in one forward pass when nothing is being trained."""
    sample_batch: int

    def autocast(self) -> torch.autocast:
        """Matrix products run in `dtype`; weights, residual sums and losses stay in fp32."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)
