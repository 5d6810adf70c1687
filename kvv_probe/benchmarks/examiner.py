"""Puts items to one endpoint, and marks its replies."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from kvv_probe.benchmarks import beam
from kvv_probe.benchmarks.item import Item
from kvv_probe.benchmarks.score import TRUNCATED, UNPARSED, Mark
from kvv_probe.benchmarks.table import BENCHMARKS
from kvv_probe.catalog.target import Target
from kvv_probe.config.benchmarks import GENERATED, BenchmarkName, Judge
from kvv_probe.config.endpoint import Endpoint
from kvv_probe.config.files import problems
from kvv_probe.errors import InputError
from kvv_probe.vocabulary import REFUSALS, Json, Reason
from kvv_probe.wire.exchange import Exchange, Send
from kvv_probe.wire.think import Thinking, thinking_fields

PUBLISHED_SAMPLING = {"temperature": 1.0, "top_p": 0.95}
JUDGE_MAX_TOKENS = 16_384
JUDGE_TEMPERATURE = 0.3
QUESTION_MARGIN = 5000
# We have no tokenizer, so a chat that is refused is offered again at these shares of the room.
ROOM_SHARES = (1, 0.9, 0.8, 0.65)


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    truncated: bool
    prompt_tokens: int
    completion_tokens: int


class NoReplyError(Exception):
    def __init__(self, exchange: Exchange, whose: str) -> None:
        assert exchange.trouble
        super().__init__(f"{whose}: {exchange.trouble}: {exchange.detail}")
        self.reason = exchange.trouble


@dataclass(frozen=True)
class Examiner:
    name: BenchmarkName
    target: Target
    send: Send
    send_to_judge: Send | None = None

    @property
    def max_tokens(self) -> int:
        usual = self.target.profile.benchmark_max_tokens.get(self.name, BENCHMARKS[self.name].max_tokens)
        return self.target.endpoint.benchmarks.max_tokens or min(usual, self.target.context_tokens // 2)

    @property
    def room(self) -> int:
        """For a chat, in tokens."""
        return max(self.target.context_tokens - self.max_tokens - QUESTION_MARGIN, 0)

    @property
    def fields(self) -> Json:
        """The published settings. Our generated items think little, to stay cheap."""
        fields: Json = {"stream": True, "max_tokens": self.max_tokens}
        if "thinking" not in self.target.promises:
            return fields
        effort, sampling = (
            (Thinking.LOW, {}) if self.name in GENERATED else (Thinking.MAX, PUBLISHED_SAMPLING)
        )
        thinking = effort if "thinking_effort" in self.target.promises else Thinking.ON
        return fields | sampling | thinking_fields(self.target.think_mode, thinking)

    async def ask(self, item: Item, chat: Sequence[Json]) -> Answer:
        offered = None
        for share in ROOM_SHARES:
            if (history := beam.fit(chat, self.room * share)) == offered:
                continue
            offered = history
            exchange = await self.send({"messages": [*history, item.as_message()], **self.fields})
            if exchange.trouble not in REFUSALS:
                break
        if not (reply := exchange.reply):
            raise NoReplyError(exchange, self.target.name)
        # Without a reasoning parser the thoughts arrive in the content, and they may hold any answer.
        text = reply.content.rpartition("</think>")[2]
        return Answer(text, reply.finish_reason == "length", *exchange.tokens)

    async def mark(self, item: Item, answer: Answer) -> Mark:
        if answer.truncated:
            return TRUNCATED
        if not answer.text.strip() and item.category != beam.ABSTENTION:
            return UNPARSED
        if grade := BENCHMARKS[self.name].grade:
            return grade(item, answer.text)
        return beam.grade([await self._verdict(prompt) for prompt in beam.judge_prompts(item, answer.text)])

    async def _verdict(self, prompt: str) -> str:
        judge = self.target.endpoint.benchmarks.judge
        assert judge
        assert self.send_to_judge
        request: Json = {"messages": [{"role": "user", "content": prompt}], "max_tokens": JUDGE_MAX_TOKENS}
        request = request | {"temperature": JUDGE_TEMPERATURE} | judge.extra_body
        unset = {key: value for key, value in request.items() if key != "temperature"}
        exchange = await self.send_to_judge(unset if request["temperature"] is None else request)
        # Some models, Kimi among them, fix their temperature and refuse ours.
        if exchange.trouble is Reason.REQUEST_REJECTED and "temperature" not in judge.extra_body:
            exchange = await self.send_to_judge(unset)
        if not exchange.reply:
            raise NoReplyError(exchange, "the judge")
        return exchange.reply.content


def judge_endpoint(judge: Judge) -> Endpoint:
    try:
        # Each request brings `extra_body` itself, so that it can leave the temperature out.
        return Endpoint(name="judge", **judge.model_dump(exclude={"extra_body"}))
    except ValidationError as error:
        raise InputError(f"benchmarks.judge: {problems(error)[0][1]}") from None
