"""Stands in for the image processor in K3's checkpoint. SGLang's own loads, caches and places the images."""

import json
import math
from pathlib import Path

import numpy as np
import torch
from transformers import AutoTokenizer

from tests.real.engines.k3 import pixels


class Processor:
    def __init__(self, folder, **_options):
        self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=True)
        self.tokenizer.additional_stop_token_ids = None
        self.image_processor = self.media_processor = _MediaProcessor(folder)


class _MediaProcessor:
    def __init__(self, folder):
        config = json.loads(Path(folder, "preprocessor_config.json").read_text())
        self.media_proc_cfg = config["media_proc_cfg"]

    def preprocess(self, medias, **_options):
        patches, grids = zip(*(self._cut(media["image"]) for media in medias), strict=True)
        scaled = torch.from_numpy(np.concatenate(patches)) / 127.5 - 1
        return {"pixel_values": scaled, "grid_thws": torch.tensor(grids)}

    def _cut(self, image):
        """Never shrinks an image, as the real one does past 1,792 pixels a side."""
        merged = self.media_proc_cfg["merge_kernel_size"]
        columns, rows = (merged * math.ceil(side / (merged * pixels.PATCH_SIZE)) for side in image.size)
        patches = pixels.cut_into_patches(
            np.asarray(image.convert("RGB")), rows * pixels.PATCH_SIZE, columns * pixels.PATCH_SIZE
        )
        return patches, (1, rows, columns)
