"""Lets vLLM configure K3, and prepare its images, without the packages that only a GPU worker needs."""

import sys
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from types import ModuleType

import torch
import vllm
from vllm.model_executor.models.interfaces import SupportsMultiModal
from vllm.model_executor.models.registry import ModelRegistry
from vllm.multimodal import MULTIMODAL_REGISTRY
from vllm.platforms import current_platform
from vllm.transformers_utils.processors import kimi_k25_vision_fused

from tests.real.engines.k3 import pixels, template


class K3(torch.nn.Module, SupportsMultiModal):
    """Never run. vLLM tells what a model can do by its methods."""

    def __init__(self, vllm_config, prefix=""): ...
    def embed_input_ids(self, input_ids): ...
    def forward(self, input_ids, positions): ...
    def compute_logits(self, hidden_states): ...

    @classmethod
    def get_placeholder_str(cls, modality, i):
        return template.IMAGE_PLACEHOLDER


def install():
    images = _import_image_code()
    MULTIMODAL_REGISTRY.register_processor(
        images.KimiK3MultiModalProcessor,
        info=images.KimiK3ProcessingInfo,
        dummy_inputs=images.KimiK3DummyInputsBuilder,
    )(K3)
    ModelRegistry.register_model("KimiK3ForConditionalGeneration", K3)
    # This sets up CPU workers, and wants Triton for them.
    type(current_platform).check_and_update_config = classmethod(lambda _platform, _config: None)
    # One loop is all that the image code needs numba for.
    kimi_k25_vision_fused.njit = object()
    kimi_k25_vision_fused.numba_workqueue_threading_layer = nullcontext
    kimi_k25_vision_fused._write_fused_patches = _write_patches


def _import_image_code():
    # An empty module in place of its package, which imports GPU kernels.
    package = ModuleType("vllm.models.kimi_k3")
    package.__path__ = [str(Path(vllm.__file__).parent / "models/kimi_k3")]
    sys.modules[package.__name__] = package
    return import_module("vllm.models.kimi_k3.common.mm_preprocess")


def _write_patches(frames, out, offset, _height, _width, padded_height, padded_width, _patch_size, scale):
    [image] = frames
    patches = pixels.cut_into_patches(image, padded_height, padded_width)
    out[offset : offset + len(patches)] = scale[patches, 0]  # Every channel is scaled alike.
