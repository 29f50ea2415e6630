"""The embedding model, through fastembed. All of it blocks, so call it off the event loop."""

import re
import warnings
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from agent.local_models import quieten_libraries

# Stored vectors and the floors in `ranking` belong to this model. Changing it takes a migration that drops them.
MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
# A word that the model knows is one token or a few long ones. Others are spelled out a letter or two at a time.
_LETTERS_A_TOKEN = 3


class Embedder:
    def __init__(self, folder: Path) -> None:
        """Contacts the model's hub only if the folder lacks it. Raises whatever fastembed and its libraries do."""
        quieten_libraries()
        warnings.filterwarnings("ignore", "Cannot enable progress bars")
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        if MODEL not in (each["model"] for each in TextEmbedding.list_supported_models()):
            TextEmbedding.add_custom_model(
                MODEL,
                pooling=PoolingType.MEAN,
                normalization=True,
                sources=ModelSource(hf=MODEL),
                dim=DIMENSIONS,
                model_file="onnx/model_quantized.onnx",
            )
        # One thread, so that a backlog cannot take every core from the desk.
        self._model = TextEmbedding(MODEL, cache_dir=str(folder), threads=1)

    def understands(self, text: str, words: int) -> bool:
        """Whether it knows that many of the words. To it, all gibberish, tickers and Chinese are near each other."""
        candidates = re.findall(r"[^\W\d_]{3,}", text)
        # The count includes a token at each end.
        known = (each for each in candidates if len(each) >= _LETTERS_A_TOKEN * (self._model.token_count(each) - 2))
        return len(list(islice(known, words))) == words

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        """Little-endian float32, of unit length."""
        # A quantised model scales by its whole input, so a text's vector would depend on those beside it.
        return [vector.astype("<f4").tobytes() for vector in self._model.embed(texts, batch_size=1)]
