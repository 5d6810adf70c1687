"""The `vllm-rs` program from vLLM's wheel, with `Core` behind it on the engine's ZeroMQ protocol."""

import asyncio
import socket
import tempfile
from pathlib import Path

import msgspec
import vllm
import zmq.asyncio
from vllm.engine.arg_utils import AsyncEngineArgs
from vllm.entrypoints.common.cli_args import make_arg_parser
from vllm.utils.argparse_utils import FlexibleArgumentParser
from vllm.utils.network_utils import make_zmq_listener
from vllm.v1.engine import (
    EngineCoreOutputs,
    EngineCoreReadyResponse,
    EngineCoreRequest,
    EngineCoreRequestType,
    UtilityOutput,
)
from vllm.v1.serial_utils import MsgpackDecoder, MsgpackEncoder, UtilityResult
from vllm.v1.utils import RustFrontendProcessManager

from tests.real.engines import forkserver
from tests.real.engines.vllm import weightless
from tests.real.engines.vllm.core import Core


async def serve():
    arguments = make_arg_parser(FlexibleArgumentParser()).parse_args()
    config = AsyncEngineArgs.from_cli_args(arguments).create_engine_config()
    core = Core(config)

    sockets = f"ipc://{tempfile.mkdtemp()}"
    frontend = RustFrontendProcessManager(
        str(Path(vllm.__file__).with_name("vllm-rs")),
        socket.create_server((arguments.host, arguments.port)),
        arguments,
        make_zmq_listener(f"{sockets}/requests", zmq.ROUTER),
        make_zmq_listener(f"{sockets}/outputs", zmq.PULL),
        engine_start_index=0,
        engine_count=1,
        data_parallel_size=1,
        model_config=config.model_config,
    )
    context = zmq.asyncio.Context()
    requests, outputs = context.socket(zmq.DEALER), context.socket(zmq.PUSH)
    requests.identity = bytes(2)  # Engine number 0.
    requests.connect(f"{sockets}/requests")
    outputs.connect(f"{sockets}/outputs")
    await requests.send(msgspec.msgpack.encode(_greeting(config)))
    await asyncio.gather(_receive(requests, core), _send(outputs, core), _watch(*frontend.processes))


def _greeting(config):
    return EngineCoreReadyResponse(
        vllm_version=vllm.__version__,
        instance_id=config.instance_id,
        dtype="bfloat16",
        max_model_len=config.model_config.max_model_len,
        max_num_seqs=config.scheduler_config.max_num_seqs,
        max_num_batched_tokens=config.scheduler_config.max_num_batched_tokens,
        num_gpu_blocks=100_000,
        block_size=16,
        world_size=1,
        data_parallel_size=1,
        tensor_parallel_size=1,
        pipeline_parallel_size=1,
        decode_context_parallel_size=1,
        data_parallel_rank=0,
        dp_stats_address=None,
        supports_lora=False,
        max_loras=0,
    )


async def _receive(requests, core):
    while True:
        kind, *frames = await requests.recv_multipart()
        match EngineCoreRequestType(kind):
            case EngineCoreRequestType.ADD:
                core.add(MsgpackDecoder(EngineCoreRequest).decode(frames))
            case EngineCoreRequestType.ABORT:
                core.abort(MsgpackDecoder().decode(frames))
            case EngineCoreRequestType.UTILITY:
                _client, call_id, method, _arguments = MsgpackDecoder().decode(frames)
                result = UtilityResult(["generate"] if method == "get_supported_tasks" else None)
                core.outputs.put_nowait(
                    EngineCoreOutputs(utility_output=UtilityOutput(call_id, result=result))
                )


async def _send(outputs, core):
    while True:
        await outputs.send_multipart(MsgpackEncoder().encode(await core.outputs.get()))


async def _watch(process):
    """Without this, a frontend that refuses its flags would look like a slow one."""
    exited = asyncio.Event()
    asyncio.get_running_loop().add_reader(process.sentinel, exited.set)
    await exited.wait()
    raise RuntimeError(f"vllm-rs exited with status {process.exitcode}")


if __name__ == "__main__":
    weightless.install()
    forkserver.serve(lambda: asyncio.run(serve()))
