"""The simulator as a client sees it, over HTTP."""

import base64
import io
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import aiohttp
import jsonschema
import pytest
from PIL import Image

from kvv_probe.simulator import DIALECTS, FAULTS, Simulator

Json = dict[str, Any]
ECHO = "Reply with exactly this text and nothing else: "


@dataclass
class Client:
    simulator: Simulator
    session: aiohttp.ClientSession
    url: str

    async def post(self, messages: str | list[Json], **fields: Any) -> tuple[int, str]:
        messages = [user(messages)] if isinstance(messages, str) else messages
        async with self.session.post(self.url, json={"messages": messages, **fields}) as response:
            return response.status, await response.text()

    async def ask(self, messages: str | list[Json], **fields: Any) -> Json:
        """The message, with the finish reason and usage folded in."""
        status, text = await self.post(messages, **fields)
        assert status == 200, text
        body = json.loads(text)
        return body["choices"][0]["message"] | body["choices"][0] | body["usage"]


@pytest.fixture
async def client() -> AsyncIterator[Client]:
    simulator = Simulator(seed=1)
    async with simulator.serving() as base_url, aiohttp.ClientSession() as session:
        yield Client(simulator, session, f"{base_url}/chat/completions")


def user(content: object) -> Json:
    return {"role": "user", "content": content}


def tool(name: str, **properties: Json) -> Json:
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def calls(reply: Json) -> list[tuple[str, Json]]:
    functions = [call["function"] for call in reply.get("tool_calls", ())]
    return [(function["name"], json.loads(function["arguments"])) for function in functions]


def square(colour: str) -> Json:
    buffer = io.BytesIO()
    Image.new("RGB", (56, 56), colour).save(buffer, "PNG")
    url = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        (ECHO + "naïve_ 東京\n  🙂 ²", "naïve_ 東京\n  🙂 ²"),
        ("Count from 1 to 4.", "1, 2, 3, 4"),
        ("Compute (2 + 3) * -4. End with a line `Answer: <number>`.", "(2 + 3) * -4 = -20\nAnswer: -20"),
        ("The red code is A-1. The tan code is B2. What is the tan code? What is the red code?", "B2, A-1"),
        ("The red code is A-1. The tan code is B2. What are the red and tan codes?", "A-1, B2"),
        ([user([square("red"), square("blue")]), user("Name the colours.")], "red, blue"),
    ],
)
async def test_follows_instructions(client: Client, prompt: str | list[Json], answer: str) -> None:
    assert (await client.ask(prompt))["content"] == answer


@pytest.mark.parametrize(
    ("fields", "count"),
    [
        ({}, 86),
        ({"thinking": {"effort": "low"}, "reasoning_effort": "max"}, 87),
        ({"chat_template_kwargs": {"thinking_effort": "high"}}, 87),
        ({"reasoning": {"enabled": False}}, 19),
        ({"response_format": {"type": "json_object"}}, 133),
    ],
)
async def test_counts_prompt_tokens_as_k3_does(client: Client, fields: Json, count: int) -> None:
    assert (await client.ask("hello", **fields))["prompt_tokens"] == count


@pytest.mark.parametrize(
    "fields",
    [
        {"temperature": 1.1},
        {"n": 2},
        {"tool_choice": "required"},
        {"tools": [tool("1st")]},
        {"tools": [tool("twin"), tool("twin")]},
        {"response_format": {"type": "json_schema", "json_schema": {"schema": {}}}},
        {"messages": [{"role": "tool", "content": "no id"}]},
        {"messages": [{"role": "system", "content": "not empty", "tools": [tool("f")]}]},
    ],
)
async def test_refuses_what_moonshot_refuses(client: Client, fields: Json) -> None:
    status, _ = await client.post(**{"messages": "hello", **fields})
    assert status == 400


async def test_works_through_a_chain_of_calls(client: Client) -> None:
    tools = [tool("open"), tool("fs-read", key={"type": "string"}, mode={"const": 7})]
    history = [
        user(
            "First call open with no arguments."
            ' Then call fs-read with {"key": <the code that open returned>}.'
            " Finally reply with only the code that fs-read returned."
        )
    ]
    for expected, result in [(("open", {}), "K1"), (("fs-read", {"key": "K1", "mode": 7}), '{"code": "K2"}')]:
        reply = await client.ask(history, tools=tools)
        assert calls(reply) == [expected]
        history += [
            reply["message"],
            {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": result},
        ]
    assert (await client.ask(history, tools=tools))["content"] == "K2"


async def test_tool_settings_outrank_the_prompt(client: Client) -> None:
    prompt, tools = "What is the weather in Oslo and Lima?", [tool("get_weather", city={"type": "string"})]
    both = [("get_weather", {"city": "Oslo"}), ("get_weather", {"city": "Lima"})]
    assert calls(await client.ask(prompt, tools=tools)) == both
    assert calls(await client.ask(prompt, tools=tools, parallel_tool_calls=False)) == both[:1]
    assert calls(await client.ask(prompt, tools=tools, tool_choice="none")) == []
    assert calls(await client.ask("hello", tools=tools)) == []


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "number", "exclusiveMinimum": 0.1, "exclusiveMaximum": 0.2},
        {"type": "string", "pattern": r"^[A-Z]{3}-(\d{2}|x)$"},
        {"type": "array", "items": {"type": "integer"}, "minItems": 3, "uniqueItems": True},
        {"anyOf": [{"$ref": "#"}, {"type": "null"}]},
    ],
)
async def test_required_builds_a_valid_instance(client: Client, schema: Json) -> None:
    offered = tool("submit", value=schema)
    [(_, arguments)] = calls(await client.ask("hello", tools=[offered], tool_choice="required"))
    jsonschema.validate(arguments, offered["function"]["parameters"])


async def test_an_absurd_schema_gets_a_bounded_reply(client: Client) -> None:
    offered = tool("submit", value={"type": "string", "minLength": 10**12})
    assert (await client.ask("hello", tools=[offered], tool_choice="required"))["completion_tokens"] < 10_000


async def test_a_cap_inside_a_call_leaves_partial_arguments(client: Client) -> None:
    prompt = 'Call note with exactly these arguments: {"text": "one two three four five six seven"}'
    reply = await client.ask(prompt, tools=[tool("note")], reasoning_effort="none", max_tokens=12)
    assert (reply["finish_reason"], reply["completion_tokens"]) == ("length", 12)
    assert reply["tool_calls"][0]["function"]["arguments"] == '{"text":"one two'


async def test_stop_ends_content_but_not_reasoning(client: Client) -> None:
    reply = await client.ask(ECHO + "A END B", stop=["END"])
    assert reply["content"] == "A "
    assert "END" in reply["reasoning_content"]


async def test_a_stream_says_the_same(client: Client) -> None:
    _, text = await client.post("Count from 1 to 9", stream=True)
    *events, done = [line.removeprefix("data: ") for line in text.split("\n\n") if line]
    choices = [json.loads(event)["choices"][0] for event in events]
    whole = await client.ask("Count from 1 to 9")
    assert done == "[DONE]"
    assert "".join(choice["delta"].get("content", "") for choice in choices) == whole["content"]
    assert choices[-1]["usage"]["total_tokens"] == whole["total_tokens"]


async def test_a_long_prefix_is_cached_the_second_time(client: Client) -> None:
    cold, warm = [await client.ask("Some hay. " * 500 + ending) for ending in ("One?", "Two?")]
    assert cold["prompt_tokens_details"]["cached_tokens"] == 0
    assert 1000 < warm["prompt_tokens_details"]["cached_tokens"] <= warm["prompt_tokens"]


async def test_logprobs_are_stable_until_the_weights_change(client: Client) -> None:
    async def distribution() -> dict[str, float]:
        reply = await client.ask("Name a random fruit.", logprobs=True, top_logprobs=20)
        return {top["token"]: top["logprob"] for top in reply["logprobs"]["content"][0]["top_logprobs"]}

    before = await distribution()
    assert await distribution() == pytest.approx(before, abs=0.2)
    client.simulator.faults["requantised"] = 1
    assert await distribution() != pytest.approx(before, abs=0.2)


async def test_no_quirk_crashes_the_server(client: Client) -> None:
    tools = [tool("a-b"), tool("c")]
    prompts = (ECHO + "hi there", 'Call a-b with {"x": ["é", 1, null]}. Call c with no arguments.')
    unending = {"stall", "socket_stays_open", "connection_reset"}
    for name in (FAULTS.keys() | DIALECTS.keys()) - unending:
        client.simulator.faults = {name: 1} if name in FAULTS else {}
        client.simulator.dialects = {name} & DIALECTS.keys()
        for prompt in prompts:
            for stream in (False, True):
                status, text = await client.post(prompt, tools=tools, stream=stream, max_tokens=200)
                assert status != 500 or "server_error" in text, name


async def test_a_reset_and_a_stall_never_complete(client: Client) -> None:
    client.simulator.faults = {"connection_reset": 1}
    with pytest.raises(aiohttp.ClientError):
        await client.post("hello", stream=True)
    client.simulator.faults = {"stall": 1}
    body, patience = {"messages": [user("hello")], "stream": True}, aiohttp.ClientTimeout(total=0.1)
    with pytest.raises(TimeoutError):
        await (await client.session.post(client.url, json=body, timeout=patience)).read()


def test_an_unknown_fault_is_an_error() -> None:
    with pytest.raises(ValueError, match="gremlins"):
        Simulator({"gremlins": 1})
