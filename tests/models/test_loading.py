import pytest
import transformers.modeling_utils

from biasnews.models.loading import load_causal_model, load_classifier, load_encoder


@pytest.mark.parametrize(
    ("load", "model"),
    [
        (lambda name: load_causal_model(name)[0], "tiny_gpt2"),
        (load_encoder, "tiny_roberta"),
        (load_classifier, "tiny_roberta"),
    ],
)
def test_no_network_looks_for_kernels_on_the_hub(load, model, request, monkeypatch):
    # The Hub has no kernels for a CPU, so only the search itself can be seen here.
    name, searched = request.getfixturevalue(model), []
    monkeypatch.setattr(
        transformers.modeling_utils, "kernelize", lambda network, **_: searched.append(network)
    )
    load(name).train().eval()
    assert not searched
