"""Writes a K3 model folder with no weights. Its arguments are GPT-2's vocab.json and the folder to make."""

import base64
import json
import sys
from pathlib import Path

from tests.real.engines.k3 import alphabet
from tests.real.engines.k3.markup import Control

# With these as single tokens, the notices built into vLLM's Rust frontend come to K3's known counts.
# They are fitted, so a matching count proves only that a setting reached the prompt.
_FITTED_WORDS = (
    *("assistant", "-effort", "`thinking", "=max", "`.\n"),
    *("-format", "_format", "=json", "_object", " (```"),
)
# As in K3, these survive `skip_special_tokens`, so they show in a reply that no parser has read.
_VISIBLE = (Control.OPEN, Control.CLOSE, Control.SEP)
# The engines work out the shapes of layers that they never load.
_SHAPES = {
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    **dict.fromkeys(
        ("kv_lora_rank", "q_lora_rank", "qk_nope_head_dim", "qk_rope_head_dim", "v_head_dim"), 16
    ),
}
_IMAGES = {
    "patch_size": 14,
    "merge_kernel_size": 2,
    "temporal_merge_kernel_size": 4,
    "in_patch_limit": 16384,
    "patch_limit_on_one_side": 512,
    "fixed_output_tokens": None,
    "image_mean": [0.5] * 3,
    "image_std": [0.5] * 3,
}


def build(gpt2_vocabulary, folder):
    ranks = json.loads(gpt2_vocabulary.read_bytes())
    del ranks["<|endoftext|>"]
    tokens = [alphabet.to_bytes(name) for name in sorted(ranks, key=ranks.get)]
    tokens += [word.encode() for word in _FITTED_WORDS]
    ids = {control: number for number, control in enumerate(Control, len(tokens))}

    folder.mkdir()
    rows = (f"{base64.b64encode(token).decode()} {rank}\n" for rank, token in enumerate(tokens))
    (folder / "tiktoken.model").write_text("".join(rows))
    (folder / "tokenization.py").write_text("from tests.real.engines.k3.tokenizer import K3Tokenizer\n")
    for name, config in {
        "config": _model_config(ids),
        "generation_config": {"eos_token_id": ids[Control.END_OF_MESSAGE]},
        "preprocessor_config": {"media_proc_cfg": _IMAGES},
        "tokenizer_config": _tokenizer_config(ids),
    }.items():
        (folder / f"{name}.json").write_text(json.dumps(config, indent=2))


def _model_config(ids):
    shared = {"dtype": "bfloat16", "eos_token_id": ids[Control.END_OF_MESSAGE]}
    return shared | {
        "architectures": ["KimiK3ForConditionalGeneration"],
        "model_type": "kimi_k3",
        "media_placeholder_token_id": ids[Control.MEDIA_PAD],
        "text_config": {
            **shared,
            **_SHAPES,
            "vocab_size": max(ids.values()) + 1,
            "max_position_embeddings": 1_048_576,
            "bos_token_id": ids[Control.BOS],
            "pad_token_id": ids[Control.PAD],
        },
    }


def _tokenizer_config(ids):
    as_written = dict.fromkeys(("lstrip", "rstrip", "normalized", "single_word"), False)
    return {
        "tokenizer_class": "K3Tokenizer",
        "auto_map": {"AutoTokenizer": ["tokenization.K3Tokenizer", None]},
        "added_tokens_decoder": {
            number: {"content": control, "special": control not in _VISIBLE, **as_written}
            for control, number in ids.items()
        },
        "additional_special_tokens": [control for control in Control if control not in _VISIBLE],
        "bos_token": Control.BOS,
        "eos_token": Control.EOS,
        "unk_token": Control.UNK,
        "pad_token": Control.PAD,
        "clean_up_tokenization_spaces": False,
    }


if __name__ == "__main__":
    build(*map(Path, sys.argv[1:]))
