"""Stands in for vLLM's engine core: requests in, tokens out, with vLLM's own grammars and stop checks."""

import asyncio
import traceback
from functools import partial

from vllm.tokenizers import cached_tokenizer_from_config
from vllm.v1.core.sched.utils import check_stop
from vllm.v1.engine import EngineCoreOutput, EngineCoreOutputs, FinishReason
from vllm.v1.metrics.stats import PrefillStats
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager

from tests.real.engines.k3 import pixels
from tests.real.engines.model import decoding


class Core:
    def __init__(self, config):
        self.outputs = asyncio.Queue()
        self._max_model_len = config.model_config.max_model_len
        self._tokenizer = cached_tokenizer_from_config(config.model_config)
        self._grammars = StructuredOutputManager(config)
        self._tasks = {}
        self._colours = {}

    def add(self, sent):
        task = self._tasks[sent.request_id] = asyncio.create_task(self._answer(sent))
        task.add_done_callback(lambda _task: self._tasks.pop(sent.request_id))

    def abort(self, request_ids):
        for request_id in self._tasks.keys() & request_ids:
            self._tasks[request_id].cancel()

    async def _answer(self, sent):
        try:
            for output in self._generate(sent):
                self.outputs.put_nowait(EngineCoreOutputs(outputs=[output]))
                # The frontend merges tokens that wait for it, and a GPU would give it one at a time.
                for _ in range(4):
                    await asyncio.sleep(0)
        except Exception:
            traceback.print_exc()
            failure = EngineCoreOutput(sent.request_id, [], finish_reason=FinishReason.ERROR)
            self.outputs.put_nowait(EngineCoreOutputs(outputs=[failure]))

    def _generate(self, sent):
        request = Request.from_engine_core_request(sent, None)
        colours = [self._colour(image) for image in sent.mm_features or ()]
        new_grammar = partial(self._new_grammar, sent)
        prefill = PrefillStats()
        prefill.set(request.num_prompt_tokens, 0, 0)
        for token in decoding.generate(self._tokenizer, sent.prompt_token_ids, colours, new_grammar):
            request.append_output_token_ids(token)
            finished = check_stop(request, self._max_model_len)
            yield EngineCoreOutput(
                request.request_id,
                [token],
                finish_reason=request.get_finished_reason(),
                stop_reason=request.stop_reason,
                prefill_stats=prefill if request.num_output_tokens == 1 else None,
            )
            if finished:
                return

    def _new_grammar(self, sent):
        request = Request.from_engine_core_request(sent, None)
        return _Grammar(self._grammars, request) if request.use_structured_output else None

    def _colour(self, image):
        # The frontend sends an image's pixels only once.
        if image.data is not None:
            self._colours[image.identifier] = pixels.colour(image.data["pixel_values"].data)
        return self._colours[image.identifier]


class _Grammar:
    def __init__(self, manager, request):
        self._manager = manager
        self._request = request
        manager.grammar_init(request)
        request.structured_output_request._grammar.result()  # It compiles on another thread.

    def bitmask(self):
        name = self._request.request_id
        return self._manager.grammar_bitmask({name: self._request}, [name], {})[0]

    def accept(self, token):
        self._request.append_output_token_ids(token)
        assert self._manager.accept_tokens(self._request, [token])
