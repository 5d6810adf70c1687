"""The real frontends of vLLM, SGLang and LiteLLM, serving Kimi K3 with no GPU and no weights.

An engine's HTTP server, validation, prompt rendering, grammars, parsers, stop handling and usage are its own.
Only its GPU core is replaced, by a model that sees nothing but the prompt's tokens and pixels. So what an
engine drops, the model misses. It cannot show logprobs, a prefix cache, or whether a real K3 obeys a prompt.

Tests use `servers`. The rest runs in the engines' own venv:

    k3/          the model folder: tokenizer, chat template and configuration
    model/       reads a prompt, asks the simulator's model, and writes K3's markup under a grammar
    vllm/        puts that model behind vLLM's Python and Rust frontends
    sglang/      and behind SGLang's
    forkserver   imports an engine once, for quick restarts
"""

from tests.real.engines.servers import MODEL, LiteLLM, Sglang, Vllm, VllmRust

__all__ = ["MODEL", "LiteLLM", "Sglang", "Vllm", "VllmRust"]
