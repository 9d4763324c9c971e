"""A scripted model hub, and a SmolLM3 of random weights that is small enough for any test."""

import hashlib
import json

import numpy as np

from tests.support.http import Response, Server

TEMPLATE = (
    "{% for m in messages %}{{ m.role }}: {{ m.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}assistant: {% endif %}"
)


class Hub(Server):
    def __init__(self, files):
        self.files, self.obeys_ranges = files, True
        self.breaks_after = []
        """The bytes that each of the next replies with weights ends after."""
        self.starts = []
        super().__init__(self.respond)

    def respond(self, request):
        if request.path.startswith("/api/"):
            return Response(json.dumps([_listed(name, data) for name, data in self.files.items()]))
        data = self.files[request.path.rpartition("/")[2]]
        if "range" not in request.headers:
            return Response(data)
        self.starts.append(int(request.headers["range"].removeprefix("bytes=").rstrip("-")))
        data = data[self.starts[-1] :] if self.obeys_ranges else data
        sent = data[: self.breaks_after.pop(0)] if self.breaks_after else data
        return Response(sent, 206 if self.obeys_ranges else 200, (("content-length", str(len(data))),))


def _listed(name, data):
    large = {"oid": hashlib.sha256(data).hexdigest()} if name.endswith(".safetensors") else None
    return {"path": name, "size": len(data), "lfs": large}


def tiny_model():
    """Its files, and its weights by name. A token is a byte."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    tokens = [*map(chr, printable), *map(chr, range(256, 512 - len(printable))), "zz"]
    layer = {
        "input_layernorm": [64],
        "post_attention_layernorm": [64],
        **{f"self_attn.{name}_proj": [64, 64] for name in "qo"},
        **{f"self_attn.{name}_proj": [32, 64] for name in "kv"},
        **{f"mlp.{name}_proj": [96, 64] for name in ("gate", "up")},
        "mlp.down_proj": [64, 96],
    }
    shapes = {"embed_tokens": [len(tokens) + 1, 64], "norm": [64]}
    shapes |= {f"layers.0.{name}": shape for name, shape in layer.items()}
    random = np.random.default_rng(3)
    weights = {name: random.uniform(-0.1, 0.1, shape).astype("<f4") for name, shape in shapes.items()}
    header, data = {}, b""
    for name, numbers in weights.items():
        halves = (numbers.view("<u4") >> 16).astype("<u2").tobytes()
        offsets = [len(data), len(data := data + halves)]
        header[f"model.{name}.weight"] = {"dtype": "BF16", "shape": shapes[name], "data_offsets": offsets}
    start = json.dumps(header).encode()
    documents = {
        "config.json": {
            "num_hidden_layers": 1,
            "hidden_size": 64,
            "intermediate_size": 96,
            "num_attention_heads": 2,
            "num_key_value_heads": 1,
            "max_position_embeddings": 8192,
            "rms_norm_eps": 1e-6,
            "rope_theta": 1e4,
            "eos_token_id": len(tokens),
        },
        "tokenizer.json": {
            "model": {"vocab": {token: number for number, token in enumerate(tokens)}, "merges": ["z z"]},
            "added_tokens": [{"id": len(tokens), "content": "<end>", "special": True}],
        },
        "tokenizer_config.json": {"eos_token": "<end>"},
    }
    files = {name: json.dumps(document).encode() for name, document in documents.items()}
    files["chat_template.jinja"] = TEMPLATE.encode()
    files["model.safetensors"] = len(start).to_bytes(8, "little") + start + data
    return files, weights
