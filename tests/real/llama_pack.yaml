# SmolLM2-135M is not trained to call tools. It does so only at temperature 0, after two examples.
suite: smol
probes:
  - id: weather
    lane: tools
    max_tokens: 64
    request: {temperature: 0}
    tools:
      - name: get_weather
        description: Get the weather for a city
        parameters:
          type: object
          properties:
            city: {type: string, enum: [Paris, Tokyo, Lima]}
          required: [city]
          additionalProperties: false
    messages:
      - {role: user, content: "What is the weather in Tokyo?"}
      - role: assistant
        content: ""
        tool_calls:
          - {id: call00001, type: function, function: {name: get_weather, arguments: '{"city": "Tokyo"}'}}
      - {role: tool, tool_call_id: call00001, content: sunny}
      - {role: assistant, content: Sunny.}
      - {role: user, content: "What is the weather in Lima?"}
      - role: assistant
        content: ""
        tool_calls:
          - {id: call00002, type: function, function: {name: get_weather, arguments: '{"city": "Lima"}'}}
      - {role: tool, tool_call_id: call00002, content: sunny}
      - {role: assistant, content: Sunny.}
    prompt: What is the weather in Paris?
    expect:
      calls: [{name: get_weather, arguments: {city: Paris}}]
