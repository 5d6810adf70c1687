"""Takes a probe through its steps, with the control requests that make an error mean something."""

import json
import time
from collections.abc import Awaitable, Callable, Sequence
from random import Random

import structlog

from kvv_probe.catalog.format import Step
from kvv_probe.catalog.probe import Probe
from kvv_probe.checks.case import Case, Standard
from kvv_probe.checks.finding import Finding, quote
from kvv_probe.checks.judge import Judgement, judge
from kvv_probe.checks.schema import UnusableSchemaError
from kvv_probe.runner.observe import Turn, conclude
from kvv_probe.runner.result import Result
from kvv_probe.vocabulary import Json, Reason
from kvv_probe.wire.exchange import REJECTIONS, Exchange
from kvv_probe.wire.think import Thinking

CONTROL_MAX_TOKENS = 16
# Random 500s, at any rate, alternate with successes this many times in at most 0.21% of probes.
INTERLEAVED_CONTROLS = 4

Send = Callable[[Json], Awaitable[Exchange]]

log = structlog.get_logger()


class Prober:
    def __init__(self, send: Send, standard: Standard, rng: Random, *, share_controls_for: float = 0) -> None:
        self._send = send
        self._standard = standard
        self._rng = rng
        self._share_controls_for = share_controls_for
        self._control_passed_at: dict[Thinking, float] = {}
        self._server_errors_persist = False

    async def run(self, probe: Probe) -> Result:
        turns: list[Turn] = []
        controls: list[Exchange] = []
        for step in probe.draw(self._rng):
            exchange = await self._send(probe.request(step, conversation(step, turns[-1] if turns else None)))
            if exchange.reply:
                judgement = self._judge_reply(step, exchange, turns)
            else:
                judgement = await self._judge_trouble(probe, step, exchange, controls)
            turns.append(Turn(step.expect, exchange, judgement))
            if turns[-1].ends_probe:
                break
        return conclude(probe, turns, controls)

    async def control(self, probe: Probe, thinking: Thinking = Thinking.LOW) -> Exchange:
        """A plainly valid request, put the way the probe's are."""
        step = Step(
            prompt=f"Reply with the number {self._rng.randint(100, 999)}.",
            thinking=thinking,
            max_tokens=CONTROL_MAX_TOKENS,
        )
        exchange = await self._send(probe.request(step, conversation(step, None)))
        if exchange.reply:
            self._control_passed_at[thinking] = time.monotonic()
        else:
            self._control_passed_at.clear()
            self._server_errors_persist = False
        return exchange

    def _judge_reply(self, step: Step, exchange: Exchange, earlier: Sequence[Turn]) -> Judgement:
        assert exchange.reply
        if step.expect.rejected:
            return _failed(Reason.NOT_REJECTED, "HTTP 400 or 422", "HTTP 200")
        replies = [turn.exchange.reply for turn in earlier]
        try:
            return judge(Case(exchange.request, exchange.reply, self._standard, step.expect, replies))
        except Exception as error:  # One bad check or schema must not stop the watch.
            log.warning("check crashed", exc_info=not isinstance(error, UnusableSchemaError))
            return Judgement(blind=Finding(Reason.CHECK_CRASHED, "a verdict", quote(repr(error))))

    async def _judge_trouble(
        self, probe: Probe, step: Step, exchange: Exchange, controls: list[Exchange]
    ) -> Judgement:
        assert exchange.trouble
        wanted = "HTTP 400 or 422" if step.expect.rejected else "a reply"
        reason = exchange.trouble
        if reason is Reason.REQUEST_REJECTED and step.expect.rejected:
            if exchange.status in REJECTIONS:
                return await self._confirm_rejection(probe, step, controls)
            reason = Reason.UNEXPECTED_STATUS
        elif reason is Reason.REQUEST_REJECTED and step.results is not None:
            reason = Reason.REPLAY_REJECTED
        elif exchange.status in (500, 501) and await self._error_persists(probe, exchange, controls):
            reason = Reason.PERSISTENT_SERVER_ERROR
        return _failed(reason, wanted, exchange.detail)

    async def _confirm_rejection(self, probe: Probe, step: Step, controls: list[Exchange]) -> Judgement:
        passed_at = self._control_passed_at.get(step.thinking)
        if passed_at is not None and time.monotonic() - passed_at < self._share_controls_for:
            return Judgement()
        controls.append(control := await self.control(probe, step.thinking))
        if control.trouble is None:
            return Judgement()
        reason = Reason.CONTROL_FAILED if control.trouble is Reason.REQUEST_REJECTED else control.trouble
        return Judgement(blind=Finding(reason, "a valid request to succeed", control.detail))

    async def _error_persists(self, probe: Probe, failed: Exchange, controls: list[Exchange]) -> bool:
        """The repeats only tell a fault from an outage. One that succeeds never makes the probe pass."""
        # Once shown, one round is enough to show that it still holds.
        rounds = 1 if self._server_errors_persist else INTERLEAVED_CONTROLS
        self._server_errors_persist = False
        for _ in range(rounds):
            controls.append(await self.control(probe))
            if controls[-1].trouble:
                return False
            controls.append(await self._send(failed.request))
            if controls[-1].status != failed.status:
                return False
        self._server_errors_persist = True
        return True


def _failed(reason: Reason, expected: str, got: str) -> Judgement:
    finding = Finding(reason, expected, got)
    return Judgement(expected=(finding,)) if reason.verdict == "fail" else Judgement(blind=finding)


def conversation(step: Step, previous: Turn | None) -> list[Json]:
    messages: list[Json] = []
    if step.results is not None and previous and (reply := previous.exchange.reply):
        # Results are listed in the order of the expected calls, which the model need not keep.
        waiting = list(zip(previous.expect.calls or (), step.results, strict=True))
        messages += [*previous.exchange.request["messages"], reply.as_message()]
        for call in reply.calls[: len(waiting)]:
            arguments = json.loads(call.arguments or "{}")
            pair = max(waiting, key=lambda pair: (pair[0].name == call.name, pair[0].arguments == arguments))
            waiting.remove(pair)
            content = pair[1] if isinstance(pair[1], str) else json.dumps(pair[1], ensure_ascii=False)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": content})
    messages += step.messages
    if step.prompt is not None:
        messages.append({"role": "user", "content": step.prompt})
    return messages
