suite: params
description: The documented sampling values are accepted, and any others refused.
defaults:
  signal: param_enforcement
  lane: params
  modes: either
  needs: [fixed_parameters]
  prompt: "Reply with exactly this text and nothing else: <<code>>"
  max_tokens: 16
  expect: {rejected: true}
probes:
  - id: accepts_documented
    description: The documented temperature, top_p, penalties and n are accepted together.
    needs: []
    modes: both
    request: {temperature: <<temperature>>, top_p: <<top_p>>, presence_penalty: 0, frequency_penalty: 0, n: 1}
    expect: {rejected: false}
  - id: accepts_defaults
    description: A request with no sampling fields is accepted.
    needs: []
    lane: rest
    expect: {rejected: false}

  # Sources disagree on 0 and 0.6 while thinking, so no verdict rests on them.
  - id: rejects_temperature
    description: A temperature other than the fixed one is refused.
    variants:
      above: {request: {temperature: 1.1}}
      far_above: {request: {temperature: 2.0}}
      negative: {request: {temperature: -0.1}}
  - id: rejects_top_p
    description: A top_p other than the fixed one is refused.
    modes: both
    request: {top_p: 0.8}
  - id: rejects_penalty
    description: A penalty other than 0 is refused.
    variants:
      presence: {request: {presence_penalty: 0.5}}
      frequency: {request: {frequency_penalty: 0.5}}
  - id: rejects_n
    description: A request for two choices is refused.
    modes: both
    request: {n: 2}

  - id: thinking_off.accepts_documented
    description: With thinking off, temperature 0.6 and the other documented values are accepted.
    lane: rest
    thinking: off
    request: {temperature: 0.6, top_p: <<top_p>>, presence_penalty: 0, frequency_penalty: 0, n: 1}
    expect: {rejected: false}
  - id: thinking_off.rejects
    description: With thinking off, a value other than the fixed one is refused.
    lane: rest
    thinking: off
    variants:
      temperature_above: {request: {temperature: 1.1}}
      temperature_far_above: {request: {temperature: 2.0}}
      temperature_negative: {request: {temperature: -0.1}}
      top_p: {request: {top_p: 0.8}}
      presence_penalty: {request: {presence_penalty: 0.5}}
      frequency_penalty: {request: {frequency_penalty: 0.5}}
      n: {request: {n: 2}}
