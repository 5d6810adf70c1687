"""Stands in for SGLang's scheduler: one request at a time, with SGLang's own grammars and stop checks."""

import traceback
from functools import partial
from http import HTTPStatus
from types import SimpleNamespace

import zmq
from sglang.srt.configs.model_config import ModelConfig
from sglang.srt.managers.io_struct import TokenizedGenerateReqInput, sock_recv, sock_send
from sglang.srt.managers.mm_utils import unwrap_shm_features
from sglang.srt.managers.req import Req
from sglang.srt.managers.req_types import FINISH_ABORT
from sglang.srt.managers.scheduler_components.output_streamer import SchedulerOutputStreamer
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.runtime_context import SpawnRanks, get_serving, publish
from sglang.srt.speculative.spec_info import SpeculativeAlgorithm

from tests.real.engines.k3 import pixels
from tests.real.engines.model import decoding
from tests.real.engines.sglang import images
from tests.real.engines.sglang.grammars import Grammars, InvalidGrammarError


def run(server_args, port_args, _gpu, _tp_rank, _pp_rank, _dp_rank, parent, *_display_ranks):
    publish(server_args, role="scheduler", ranks=SpawnRanks(world_rank=0, dp_rank=None, gpu_id=0))
    context = zmq.Context()
    requests, outputs = context.socket(zmq.PULL), context.socket(zmq.PUSH)
    requests.connect(port_args.scheduler_input_ipc_name)
    outputs.connect(port_args.detokenizer_ipc_name)
    scheduler = _Scheduler(server_args, outputs)
    parent.send(scheduler.greeting())
    while True:
        if isinstance(sent := sock_recv(requests), TokenizedGenerateReqInput):
            scheduler.answer(sent)


class _Scheduler:
    def __init__(self, server_args, outputs):
        self._config = ModelConfig.from_server_args(server_args)
        self._tokenizer = images.Processor(server_args.model_path).tokenizer
        self._think_end_lookahead = None
        if parser := get_serving().reasoning_parser:
            detector = ReasoningParser(parser, stream_reasoning=False, tokenizer=self._tokenizer).detector
            self._config.think_end_ids = detector.get_think_end_token_ids(self._tokenizer)
            self._think_end_lookahead = detector.get_think_end_lookahead_id(self._tokenizer)
        self._grammars = Grammars(server_args, self._config, self._tokenizer)
        self._streamer = SchedulerOutputStreamer(
            send_to_detokenizer=SimpleNamespace(send_output=lambda output, *_: sock_send(outputs, output)),
            server_args=server_args,
            is_generation=True,
            spec_algorithm=SpeculativeAlgorithm.NONE,
            skip_tokenizer_init=False,
            tree_cache=None,
            enable_hicache_storage=lambda: False,
        )

    def greeting(self):
        length = self._config.context_len
        return {
            "status": "ready",
            "max_total_num_tokens": length,
            "max_req_len": length - 1,
            "max_req_input_len": length - 6,
            "startup_time": None,
            "hicache_object_layout": None,
        }

    def answer(self, sent):
        sent.unwrap_pickle_fields()
        unwrap_shm_features(sent)
        request = self._request(sent)
        try:
            self._generate(request, sent)
        except InvalidGrammarError as error:
            self._fail(request, f"Failed to compile grammar: {error}", HTTPStatus.BAD_REQUEST)
        except Exception as error:
            traceback.print_exc()
            self._fail(request, f"The stand-in model failed: {error!r}", HTTPStatus.INTERNAL_SERVER_ERROR)

    def _request(self, sent):
        room = self._config.context_len - len(sent.input_ids) - 1
        sent.sampling_params.max_new_tokens = min(sent.sampling_params.max_new_tokens or room, room)
        request = Req(
            sent.rid,
            sent.input_text,
            sent.input_ids,
            sent.sampling_params,
            stream=sent.stream,
            require_reasoning=sent.require_reasoning,
            eos_token_ids=self._config.hf_eos_token_id,
            vocab_size=self._config.vocab_size,
            http_worker_ipc=sent.http_worker_ipc,
        )
        request.tokenizer = self._tokenizer
        return request

    def _generate(self, request, sent):
        colours = [pixels.colour(item.feature) for item in sent.mm_inputs.mm_items] if sent.mm_inputs else []
        new_grammar = partial(self._grammars.new, self._request(sent))
        for token in decoding.generate(self._tokenizer, sent.input_ids, colours, new_grammar):
            request.output_ids.append(token)
            if request.require_reasoning and self._config.think_end_ids:
                request.update_reasoning_tokens(token, self._config.think_end_ids, self._think_end_lookahead)
            request.update_finish_state()
            self._streamer.stream_output([request], False)
            if request.finished():
                return

    def _fail(self, request, message, status):
        request.finished_reason = FINISH_ABORT(message, status)
        self._streamer.stream_output([request], False)
