"""vLLM's Python API server, with `Core` in the same process."""

from types import SimpleNamespace

from vllm.entrypoints.launchers.api_server import entry
from vllm.v1.engine import EngineCoreRequest
from vllm.v1.engine.core_client import EngineCoreClient, _with_packed_prompt
from vllm.v1.serial_utils import MsgpackDecoder, MsgpackEncoder

from tests.real.engines import forkserver
from tests.real.engines.vllm import weightless
from tests.real.engines.vllm.core import Core


class CoreClient:
    """As much of `EngineCoreClient` as serving chat calls for."""

    engine_ranks_managed = (0,)
    resources = SimpleNamespace(engine_dead=False, stop_requested=False)

    def __init__(self, vllm_config, **_options):
        self._core = Core(vllm_config)

    async def add_request_async(self, request):
        # The trip to a real core is what fills in the set of stop tokens.
        frames = MsgpackEncoder().encode(_with_packed_prompt(request))
        self._core.add(MsgpackDecoder(EngineCoreRequest).decode(frames))

    async def abort_requests_async(self, request_ids):
        self._core.abort(request_ids)

    async def get_output_async(self):
        return await self._core.outputs.get()

    async def get_supported_tasks_async(self):
        return ("generate",)

    def get_kv_event_sources(self):
        return []

    async def reset_mm_cache_async(self): ...
    def shutdown(self, timeout=None): ...


if __name__ == "__main__":
    weightless.install()
    EngineCoreClient.make_async_mp_client = CoreClient
    forkserver.serve(entry.main)
