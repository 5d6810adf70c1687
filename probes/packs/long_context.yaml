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
    prefix: {role: system, content: "The alpha code is <<code1>>. <<filler1:1700>> The bravo code is <<code2>>."}
probes:
  # The long request also warms the cache, which saves sending the prefix a third time.
  - id: recall_and_cache
    description: >-
      Five codes in 8,000 tokens are recalled, and the host reports a long enough context. Then the first 1,700
      tokens are sent again, and answered warm.
    messages: [<<prefix>>]
    steps:
      - prompt: |-
          <<filler2:2050>> The charlie code is <<code3>>.
          <<filler3:2050>> The delta code is <<code4>>.
          <<filler4:2050>> The echo code is <<code5>>.
          <<question>>
        expect: {contains: <<codes>>, context_tokens: <<least_context_tokens>>, reason: context_truncated}
      - prompt: What is the alpha code?
        expect: {contains: [<<code1>>], reason: cache_corrupt, reason_covers: [degenerate_output]}
        control:  # Another opening, which no cache holds.
          messages: [{role: system, content: "Log <<code6>>. The alpha code is <<code1>>. <<filler1:1700>>"}]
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
  - id: cache_hit
    description: A prefix sent twice is reported as cached.
    needs: [long_context, cache_hits]
    lane: tokens
    messages: [<<prefix>>]
    max_tokens: 16
    steps:
      - prompt: What is the alpha code?
      - {prompt: "What is the bravo code?", expect: {cache_hit: true}}
