"""Prepare a network once for many forward passes."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.pytorch_utils import Conv1D

from biasnews.models.compute import Compute


class FrozenLinear(nn.Module):
    """A linear layer whose weights are cast once and, for a CPU, laid out once as oneDNN reads them."""

    def __init__(self, weight: Tensor, bias: Tensor | None, compute: Compute) -> None:
        super().__init__()
        self.dtype = compute.dtype
        self.weight = weight.detach().to(compute.device, self.dtype).contiguous()  # [out, in]
        self.bias = None if bias is None else bias.detach().to(compute.device, self.dtype)
        self.packed = (
            compute.device.type == "cpu"
            and torch.backends.mkldnn.is_available()
            and (self.dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported())
        )
        if self.packed:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, compute.sample_batch)

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs.to(self.dtype)
        if self.packed:
            return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")
        return functional.linear(inputs, self.weight, self.bias)


def freeze_layers[Network: nn.Module](network: Network, compute: Compute) -> Network:
    """Change the network in place. It can no longer be trained or saved."""
    for module in list(network.modules()):
        for name, child in module.named_children():
            if type(child) in (Conv1D, nn.Linear):
                weight: Tensor = child.get_parameter("weight")
                weight = weight.T if isinstance(child, Conv1D) else weight
                setattr(module, name, FrozenLinear(weight, child._parameters["bias"], compute))
    return network.requires_grad_(False).to(compute.device).eval()
