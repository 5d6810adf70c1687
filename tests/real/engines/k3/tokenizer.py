"""A tokenizer of the same kind as K3's: tiktoken behind the slow interface of transformers."""

import base64
from itertools import groupby
from pathlib import Path
from typing import ClassVar

import tiktoken
from transformers import PreTrainedTokenizer

from tests.real.engines.k3 import alphabet, template
from tests.real.engines.k3.markup import Control

# Splits plain English as the Rust frontend's built-in pattern does.
_WORDS = "|".join(
    (
        r"\p{Han}+",
        r"[^\r\n\p{L}\p{N}]?[\p{L}\p{M}&&[^\p{Han}]]+",
        r"\p{N}{1,3}",
        r" ?[^\s\p{L}\p{N}]+[\r\n]*",
        r"\s*[\r\n]+",
        r"\s+(?!\S)",
        r"\s+",
    )
)


class K3Tokenizer(PreTrainedTokenizer):
    vocab_files_names: ClassVar = {"vocab_file": "tiktoken.model"}

    def __init__(self, vocab_file, added_tokens_decoder, **options):
        rows = map(str.split, Path(vocab_file).read_text().splitlines())
        ranks = {base64.b64decode(token): int(rank) for token, rank in rows}
        self._controls = {number: Control(token.content) for number, token in added_tokens_decoder.items()}
        # xgrammar knows a tiktoken tokenizer by these three attributes.
        self.vocab_file = vocab_file
        self.special_tokens = {control.value: number for number, control in self._controls.items()}
        self.model = tiktoken.Encoding(
            "k3", pat_str=_WORDS, mergeable_ranks=ranks, special_tokens=self.special_tokens
        )
        self._ids = {alphabet.to_name(token): rank for token, rank in ranks.items()} | self.special_tokens
        self._names = {number: name for name, number in self._ids.items()}
        super().__init__(added_tokens_decoder=added_tokens_decoder, **options)

    def encode_pieces(self, pieces):
        return [token for piece in pieces for token in self.encode(piece, isinstance(piece, Control))]

    def decode_pieces(self, token_ids):
        pieces = []
        for control, run in groupby(token_ids, self._controls.get):
            tokens = list(run)
            pieces += [control] * len(tokens) if control else [self.model.decode(tokens)]
        return pieces

    # The rest is what the engines call.

    def apply_chat_template(self, conversation, tools=None, tokenize=False, **settings):
        pieces = template.render(conversation, tools, **settings)
        return self.encode_pieces(pieces) if tokenize else "".join(pieces)

    def encode(self, text, allow_special_tokens=True, **_options):
        if allow_special_tokens:
            return self.model.encode(text, allowed_special="all")
        return self.model.encode_ordinary(text)

    @property
    def vocab_size(self):
        return len(self._ids)

    def get_vocab(self):
        return self._ids

    def convert_tokens_to_string(self, tokens):
        return alphabet.to_bytes("".join(tokens)).decode(errors="replace")

    def _tokenize(self, text, **_options):
        return [self._names[token] for token in self.encode(text)]

    def _convert_token_to_id(self, token):
        return self._ids.get(token, self._ids[Control.UNK])

    def _convert_id_to_token(self, index):
        return self._names.get(index)
