import numpy as np
import torch
import transformers
from safetensors.torch import save_file
from torch.nn.functional import rms_norm

from manyref.models.encoders.readers import load_reader
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import locate
from manyref.models.store import Models


def test_the_t5_reader_with_its_adapter_gives_the_states_of_transformers(models, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(models("t5"))
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 12, "num_heads": 4}
    config = transformers.T5Config(
        vocab_size=len(tokenizer), feed_forward_proj="gated-gelu", decoder_start_token_id=0, **sizes
    )
    torch.manual_seed(0)
    plain = transformers.T5Model(config).eval()
    plain.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    layer, adapter = "encoder.block.7.layer.1.DenseReluDense.wo", tmp_path / "adapter"
    up, down = torch.randn(32, 2) / 4, torch.randn(2, 64) / 4
    save_file({f"{layer}.up": up, f"{layer}.down": down}, adapter)
    plain.get_submodule(layer).weight.data += up @ down
    reader = load_reader(Models(), locate(str(tmp_path)), Hardware("cpu"), adapter)

    request, response = (
        tokenizer.encode(text, add_special_tokens=False) for text in ("Name a pet.", "A small cat")
    )
    found = reader.read([(request, [*response, 50]), (request, response)])[1].reshape(4, 32)
    ids = tokenizer.encode("Request: Name a pet. Response: A small cat Is the response sensible?")
    with torch.no_grad():
        states = plain(
            torch.tensor([ids]), decoder_input_ids=torch.tensor([[0]]), output_hidden_states=True
        )
    start = next(n for n in range(len(ids)) if ids[n : n + len(response)] == response)
    # transformers norms its last states, by weights that are 1 in a new network.
    encoder = [states.encoder_hidden_states[n][0, start : start + len(response)] for n in (8, 12)]
    decoder = [states.decoder_hidden_states[n][0] for n in (6, 12)]
    expected = [rms_norm(layer, (32,)).mean(dim=0) for layer in encoder + decoder]
    np.testing.assert_allclose(found, np.array(expected), atol=1e-3)
