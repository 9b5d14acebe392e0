"""Runs the sentence encoder that the word vectors come from, in NumPy, so that training needs no PyTorch."""

# Only training needs these libraries, so they are not installed with the other tools.
# mypy: disable-error-code="import-not-found, import-untyped"

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_LAYERS, _HEADS, _WIDTH, _BATCH = 12, 12, 384, 256

Floats = NDArray[np.float32]


class Encoder:
    def __init__(self) -> None:
        self.folder = Path(snapshot_download(MODEL, allow_patterns=["tokenizer.json", "model.safetensors"]))
        self._tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._weights = load_file(self.folder / "model.safetensors")

    def encode(self, texts: Sequence[str]) -> Floats:
        ids = [list(self._tokenizer.encode(text).ids) for text in texts]
        # Batches of one length need no attention mask.
        by_length = defaultdict(list)
        for row, tokens in enumerate(ids):
            by_length[len(tokens)].append(row)
        vectors = np.zeros((len(texts), _WIDTH), np.float32)
        for rows in by_length.values():
            for start in range(0, len(rows), _BATCH):
                batch = rows[start : start + _BATCH]
                vectors[batch] = self._forward(np.array([ids[row] for row in batch]))
        return vectors

    def _forward(self, ids: NDArray[np.int64]) -> Floats:
        count, length = ids.shape
        x = self._weights["embeddings.word_embeddings.weight"][ids]
        x = x + self._weights["embeddings.position_embeddings.weight"][:length]
        x = x + self._weights["embeddings.token_type_embeddings.weight"][0]
        x = self._norm(x.reshape(-1, _WIDTH), "embeddings")
        for layer in range(_LAYERS):
            name = f"encoder.layer.{layer}"
            query, key, value = (
                self._dense(x, f"{name}.attention.self.{part}")
                .reshape(count, length, _HEADS, -1)
                .swapaxes(1, 2)
                for part in ("query", "key", "value")
            )
            scores = query @ key.swapaxes(2, 3) / (_WIDTH / _HEADS) ** 0.5
            shares = np.exp(scores - scores.max(-1, keepdims=True))
            mixed = (shares / shares.sum(-1, keepdims=True) @ value).swapaxes(1, 2).reshape(-1, _WIDTH)
            x = self._norm(
                x + self._dense(mixed, f"{name}.attention.output.dense"), f"{name}.attention.output"
            )
            inner = self._dense(x, f"{name}.intermediate.dense")
            inner *= 0.5 + 0.5 * np.tanh(inner * (0.7978846 + 0.0356774 * inner * inner))
            x = self._norm(x + self._dense(inner, f"{name}.output.dense"), f"{name}.output")
        mean: Floats = x.reshape(count, length, -1).mean(1)
        return mean

    def _dense(self, x: Floats, name: str) -> Floats:
        result: Floats = x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return result

    def _norm(self, x: Floats, name: str) -> Floats:
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-12)
        result: Floats = (
            x * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
        )
        return result
