"""Importing this replaces the GPU code that SGLang's frontend imports, but never runs, with empty modules."""

import sys
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType

# These come first, since they test for the same packages and must find them missing.
import torch._dynamo  # noqa: F401
import xgrammar  # noqa: F401
from transformers import AutoProcessor, AutoTokenizer, PreTrainedModel  # noqa: F401

_PACKAGES = "IPython gguf numba scipy sgl_kernel soundfile timm torchaudio torchvision triton".split()
_STUBBED = (
    *_PACKAGES,
    "sglang.srt.managers.scheduler",
    "sglang.srt.models.kimi_k25",
    "sglang.srt.models.kimi_k3",
    "sglang.srt.multimodal.exact_gpu_image_preprocess",
)


class _Anything(type):
    """A class that has every attribute, and as a decorator changes nothing."""

    def __getattr__(cls, name):
        return _attribute(name)

    def __call__(cls, *arguments, **_options):
        match arguments:
            case [FunctionType() as decorated]:
                return decorated
        return cls

    def __getitem__(cls, _key):
        return cls

    def __iter__(cls):
        return iter(())


class _Module(ModuleType):
    __version__ = "3.9.0"  # SGLang compares Triton's.

    def __getattr__(self, name):
        return vars(self).setdefault(name, _attribute(name))


def _attribute(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return _Anything(name, (), {})


class _Importer:
    def find_spec(self, name, _path, _target=None):
        if any(f"{name}.".startswith(f"{stubbed}.") for stubbed in _STUBBED):
            return ModuleSpec(name, self, is_package=True)
        return None

    def create_module(self, spec):
        return _Module(spec.name)

    def exec_module(self, module): ...


sys.meta_path.insert(0, _Importer())
sys.modules["vllm"] = None  # It shares the venv, and SGLang would import it for its kernels.
