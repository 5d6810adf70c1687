suite: long_context
description: Codes planted through a long prompt are recalled, from a cold cache and a warm one.
defaults:
  signal: long_context
  lane: sentinel
  modes: streamed  # A gateway may time out while a long prompt is read in silence.
  needs: [long_context]
  values:
    question: What are the alpha, bravo, charlie, delta and echo codes? Give just the codes, in that order.
    codes: [<<code1>>, <<code2>>, <<code3>>, <<code4>>, <<code5>>]
    prefix:
      role: system
      content: "The alpha code is <<code1>>. <<filler1:900>> The bravo code is <<code2>>. <<filler2:900>>"
probes:
  - id: recall
    description: Five codes spread through 8,000 tokens are recalled.
    prompt: |-
      The alpha code is <<code1>>. <<filler1:2000>>
      The bravo code is <<code2>>. <<filler2:2000>>
      The charlie code is <<code3>>. <<filler3:2000>>
      The delta code is <<code4>>. <<filler4:2000>>
      The echo code is <<code5>>.
      <<question>>
    expect: {contains: <<codes>>, reason: context_truncated}
  - id: recall_at_size
    description: Five codes are recalled at each size under the endpoint's long_context.
    lane: slow
    prompt: |-
      The alpha code is <<code1>>. <<filler1:25%>>
      The bravo code is <<code2>>. <<filler2:25%>>
      The charlie code is <<code3>>. <<filler3:25%>>
      The delta code is <<code4>>. <<filler4:25%>>
      The echo code is <<code5>>.
      <<question>>
    expect: {contains: <<codes>>, reason: context_truncated}
  - id: prefix_cache
    description: A prefix of about 2,000 tokens gives the right answer cold, and another right answer warm.
    messages: [<<prefix>>]
    steps:
      - prompt: What is the alpha code?
        expect: {contains: [<<code1>>], reason: context_truncated}
      - prompt: What is the bravo code?
        expect: {contains: [<<code2>>], reason: cache_corrupt, reason_covers: [degenerate_output]}
  - id: cache_hit
    description: A prefix sent twice is reported as cached.
    needs: [long_context, cache_hits]
    messages: [<<prefix>>]
    max_tokens: 8
    steps:
      - prompt: What is the alpha code?
      - {prompt: "What is the bravo code?", expect: {cache_hit: true}}
