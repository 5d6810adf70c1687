suite: agent_loop
description: Multi-step tool use, in which each live reply goes back as history.
defaults:
  lane: tools
  needs: [tools]
probes:
  - id: round_trip
    tools:
      - name: lookup
        parameters: {type: object, properties: {key: {type: string}}, required: [key]}
    steps:
      - prompt: 'Call lookup with exactly these arguments: {"key": "<<word>>"}'
        expect:
          calls: [{name: lookup, arguments: {key: <<word>>}}]
      - results: [The vault code is <<code>>.]
        prompt: What is the vault code?
        expect: {contains: [<<code>>], reason: tool_result_lost}
