"""SGLang's HTTP server, tokenizer manager and detokenizer, around our scheduler."""

import tests.real.engines.sglang.stubs  # noqa: F401

# isort: split

import multiprocessing
import sys

from sglang.srt.entrypoints import engine, http_server
from sglang.srt.managers import multimodal_processor, tokenizer_manager
from sglang.srt.multimodal.processors.kimi_k3 import KimiK3ImageProcessor
from sglang.srt.server_args import prepare_server_args

from tests.real.engines import forkserver
from tests.real.engines.sglang import images, scheduler


def main():
    http_server.launch_server(prepare_server_args(sys.argv[1:]), run_scheduler_process_func=scheduler.run)


def _nothing(*_arguments, **_options): ...


if __name__ == "__main__":
    # SGLang would spawn its children, and so lose the stubs.
    multiprocessing.set_start_method = _nothing
    # These need kernel packages or a real scheduler.
    engine.assert_pkg_version = _nothing
    engine.Engine._set_startup_time = _nothing
    http_server._freeze_gc_after_server_warmup = _nothing
    # Finding K3's image processor would import every model.
    tokenizer_manager.import_processors = _nothing
    multimodal_processor.get_mm_processor_cls = lambda *_configs: KimiK3ImageProcessor
    tokenizer_manager.get_processor = images.Processor
    forkserver.serve(main)
