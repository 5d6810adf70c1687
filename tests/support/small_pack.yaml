suite: small
probes:
  - id: call
    lane: tools
    prompt: 'Call lookup with exactly these arguments: {"key": "<<code>>"}'
    tools:
      - name: lookup
        parameters: {type: object, properties: {key: {type: string}}, required: [key]}
    expect:
      calls: [{name: lookup, arguments: {key: <<code>>}}]
  - id: count
    lane: tokens
    modes: streamed
    signal: prompt_tokens
    prompt: hello
    max_tokens: 4
  - id: refusal
    lane: params
    modes: unstreamed
    signal: param_enforcement
    prompt: Say OK.
    request: {temperature: 2}
    expect: {rejected: true}
