"""SGLang's grammars, compiled on the spot instead of through the scheduler's queue."""

from types import SimpleNamespace

import xgrammar
from sglang.srt.constrained.base_grammar_backend import InvalidGrammarObject, create_grammar_backend
from sglang.srt.constrained.grammar_manager import GrammarManager
from sglang.srt.managers.scheduler_components.request_list import IndexedReqList, ListKind


class InvalidGrammarError(Exception):
    pass


class Grammars(GrammarManager):
    def __init__(self, server_args, config, tokenizer):
        # The real constructor wants the groups of a distributed run.
        self.scheduler = SimpleNamespace(model_config=config)
        self.grammar_queue = IndexedReqList(ListKind.GRAMMAR)
        self.grammar_backend = create_grammar_backend(
            server_args,
            tokenizer,
            config.vocab_size,
            config.hf_eos_token_id,
            think_end_ids=config.think_end_ids,
        )
        self._enable_strict_thinking = self.grammar_backend.enable_strict_thinking

    def new(self, request):
        """A grammar in its first state, or None if the request has none."""
        if self.process_req_with_grammar(request):
            self.grammar_queue._leave([request])
            request.grammar = request.grammar.result()
            self._apply_request_reasoning_config(request)
        if isinstance(request.grammar, InvalidGrammarObject):
            raise InvalidGrammarError(request.grammar.error_message)
        if request.grammar is None:
            return None
        return _Grammar(request.grammar, self.scheduler.model_config.vocab_size)


class _Grammar:
    def __init__(self, grammar, vocab_size):
        self._grammar = grammar
        self._vocab_size = vocab_size
        self.accept = grammar.accept_token

    def bitmask(self):
        rows = xgrammar.allocate_token_bitmask(1, self._vocab_size)  # It starts by allowing everything.
        if not self._grammar.is_terminated():
            self._grammar.fill_vocab_mask(rows, 0)
        return rows.numpy()[0]
