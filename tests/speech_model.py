"""A real Whisper model, kept in the virtual environment. `python -m tests.speech_model` fetches it.

It is OpenAI's own release, put into CTranslate2's format here because the usual converter needs PyTorch.
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from agent.voice.whisper import Whisper
from core.extras import Extra

MODEL = "openai/whisper-tiny"
FOLDER = Path(sys.prefix) / "models" / "whisper-tiny"
# Written once the model has loaded, so that half a download is never taken for it.
_FETCHED = FOLDER / "fetched"

needs_whisper = pytest.mark.skipif(
    not (Extra.VOICE.is_installed and _FETCHED.exists()),
    reason=f"{MODEL} has not been downloaded, or faster-whisper is missing; `make speech-model` fetches both",
)


def _weights(file):
    content = file.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    return {
        name.removeprefix("model."): np.frombuffer(
            content, "<f4", np.prod(each["shape"]), start + each["data_offsets"][0]
        )
        .reshape(each["shape"])
        .copy()
        for name, each in json.loads(content[8:start]).items()
        if name != "__metadata__"
    }


def _fill(spec, weights):
    def norm(part, name):
        part.gamma, part.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def linear(part, *names):
        rows = [weights[f"{name}.weight"] for name in names]
        biases = [weights.get(f"{name}.bias", np.zeros(len(rows[0]), np.float32)) for name in names]
        part.weight, part.bias = np.concatenate(rows), np.concatenate(biases)

    def attention(part, name, *fused):
        norm(part.layer_norm, f"{name}_layer_norm")
        for each, projections in zip(part.linear, (*fused, ["out"]), strict=True):
            linear(each, *(f"{name}.{projection}_proj" for projection in projections))

    for side, half in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        half.position_encodings.encodings = weights[f"{side}.embed_positions.weight"]
        norm(half.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(half.layer):
            name = f"{side}.layers.{number}"
            attention(layer.self_attention, f"{name}.self_attn", "qkv")
            if side == "decoder":
                attention(layer.attention, f"{name}.encoder_attn", "q", "kv")
            linear(layer.ffn.linear_0, f"{name}.fc1")
            linear(layer.ffn.linear_1, f"{name}.fc2")
            norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
    linear(spec.encoder.conv1, "encoder.conv1")
    linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["decoder.embed_tokens.weight"]


def convert(source, folder):
    from ctranslate2.specs import WhisperSpec
    from tokenizers import Tokenizer

    shape, habits = (json.loads((source / f"{each}.json").read_text()) for each in ("config", "generation_config"))
    spec = WhisperSpec(
        *(shape[f"{side}_{n}"] for side in ("encoder", "decoder") for n in ("layers", "attention_heads"))
    )
    _fill(spec, _weights(source / "model.safetensors"))
    spec.config.suppress_ids, spec.config.suppress_ids_begin = (
        habits["suppress_tokens"],
        habits["begin_suppress_tokens"],
    )
    spec.config.lang_ids, spec.config.alignment_heads = sorted(habits["lang_to_id"].values()), habits["alignment_heads"]
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    spec.register_vocabulary([tokenizer.id_to_token(each) for each in range(shape["vocab_size"])])
    spec.validate()
    spec.optimize("float16")
    folder.mkdir(parents=True, exist_ok=True)
    spec.save(str(folder))
    shutil.copy(source / "tokenizer.json", folder)


def fetch(model, folder):
    from huggingface_hub import hf_hub_download

    with TemporaryDirectory() as source:
        for file in ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors"):
            hf_hub_download(model, file, local_dir=source)
        convert(Path(source), folder)
    Whisper(str(folder), folder)


if __name__ == "__main__" and not _FETCHED.exists():
    try:
        fetch(MODEL, FOLDER)
    except Exception as error:  # noqa: BLE001
        print(f"{MODEL} could not be fetched, so the tests of local transcription will skip: {error}", file=sys.stderr)
    else:
        _FETCHED.touch()
