# Every key of a pack. On the simulator, `never` fails, `unpromised` is skipped, and the rest pass.
suite: mine
description: A user's own probes.
defaults: {modes: unstreamed}
probes:
  - id: loop
    description: A call, then its result.
    lane: tools
    modes: both
    needs: [tools, house_rules]
    think_modes: [kimi, opensource]
    values: {key: <<code1>>}
    tools:
      - name: lookup
        description: Looks a key up.
        parameters: {type: object, properties: {key: {type: string}}, required: [key]}
        strict: true
    steps:
      - prompt: 'Call lookup with exactly these arguments: {"key": "<<key>>"}'
        expect:
          calls: [{name: lookup, arguments: {key: <<key>>}, arguments_include: {key: <<key>>}}]
          in_order: true
      - results: [Found.]
  - id: echo
    thinking: high
    messages: [{role: system, content: Be brief.}]
    prompt: "Reply with exactly this text and nothing else: <<code>>"
    variants:
      loosely: {expect: {text: <<code>>, contains: [<<code>>], excludes: [zebra], reasoning: true}}
      exactly: {stream: true, expect: {exact_text: <<code>>}}
  - id: count
    signal: prompt_tokens
    prompt: <<greeting>>
    thinking: max
    max_tokens: 16
    steps:
      - expect: {prompt_tokens: {count: <<hello_tokens>>}}
      - expect:
          prompt_tokens: {over_step: 1, by_at_least: 0, by_at_most: 0, if_reasoning_in: [reasoning_content]}
  - id: refusal
    prompt: Say OK.
    request: {temperature: 2}
    expect: {rejected: true}
  - id: never
    prompt: "Reply with exactly this text and nothing else: <<code>>"
    expect: {text: something else, reason: message_dropped, reason_covers: [empty_reply]}
  - id: unpromised
    needs: [vision]
    prompt: Say OK.
    steps:
      - expect: {json: {ok: true}}
      - expect: {cut_short: true, varies: true, cache_hit: true}
