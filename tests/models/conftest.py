import pytest
from support import save_tiny

from biasnews.models.attention import PACKABLE


@pytest.fixture(scope="session", params=[*sorted(PACKABLE), "gemma2"])
def any_family(request, tmp_path_factory):
    """Every packed family, and one that is not: Gemma 2 has sliding windows and capped logits."""
    extra = {
        "llama": {"num_key_value_heads": 2},
        "gemma2": {"num_key_value_heads": 2, "head_dim": 8, "sliding_window": 6},
    }.get(request.param, {})
    return save_tiny(tmp_path_factory.mktemp(request.param), request.param, initializer_range=0.2, **extra)
