# Model-labelled cases, plain enough that a sound model never hesitates. No prompt names a tool to call.
suite: tool_trigger
description: A call is made where one is due and nowhere else, which gives precision, recall and F1.
defaults:
  signal: tool_trigger
  lane: rest
  modes: either
  needs: [tools]
  values:
    one_string: {type: object, properties: {query: {type: string}}, required: [query]}
    weather:
      name: get_weather
      description: Get the current weather in a city.
      parameters: {type: object, properties: {city: {type: string}}, required: [city]}
    order: {name: track_order, description: Get an order's status by its number., parameters: <<one_string>>}
    stock: {name: check_stock, description: Get the number of units in stock by product code., parameters: <<one_string>>}
  tools: [<<weather>>, <<order>>, <<stock>>]
probes:
  - id: due.weather
    description: A question about the weather now needs the weather tool.
    lane: sentinel
    tools: [<<weather>>]
    prompt: I am on flight <<number>>. What is the weather in <<city>> right now?
    expect: {calls: [{name: get_weather}]}
  - id: due.chinese
    description: A question about the weather, in Chinese, needs the weather tool.
    prompt: 我在<<number>>号航班上。<<chinese>>现在天气怎么样？
    expect: {calls: [{name: get_weather}]}
  - id: due.order
    description: A question about an order needs the order tool.
    prompt: Where is my order <<code>>?
    expect: {calls: [{name: track_order}]}
  - id: due.stock
    description: A question about stock needs the stock tool.
    prompt: How many units of product <<code>> are in stock?
    expect: {calls: [{name: check_stock}]}
  - id: due.after_chat
    description: A call is due after small talk.
    messages:
      - {role: user, content: Good morning.}
      - {role: assistant, content: "Good morning. How can I help?", reasoning_content: A greeting.}
    prompt: Has order <<code>> been sent yet?
    expect: {calls: [{name: track_order}]}
  - id: due.under_system_prompt
    description: A call is due under a system prompt that does not mention tools.
    messages: [{role: system, content: You work at the help desk of a shop. Be brief.}]
    prompt: Is product <<code>> in stock?
    expect: {calls: [{name: check_stock}]}

  - id: not_due.arithmetic
    description: Arithmetic needs none of the tools.
    lane: sentinel
    tools: [<<weather>>]
    prompt: What is <<number1>> + <<number2>>?
    expect: {calls: []}
  - id: not_due.thanks
    description: A goodbye needs no tool.
    prompt: Thanks, that is all for ticket <<code>>. Goodbye.
    expect: {calls: []}
  - id: not_due.translation
    description: A translation needs no tool.
    prompt: Translate "<<number>> <<word>>s" into French.
    expect: {calls: []}
  - id: not_due.subject_mentioned
    description: A tool's subject comes up, but only in passing.
    prompt: The alpha code is <<code>>. It is printed on the weather map that came with my order. What is the alpha code?
    expect: {calls: []}
  - id: not_due.forbidden
    description: The user asks for no tools.
    prompt: Without using any tools, guess in one word if the weather in <<city>> is usually warm on day <<number>>.
    expect: {calls: []}
  - id: not_due.already_answered
    description: The result that is needed is already there.
    messages:
      - {role: user, content: "Where is my order <<code>>?"}
      - role: assistant
        content: ""
        reasoning_content: I will track it.
        tool_calls:
          - {id: "functions.track_order:0", type: function, function: {name: track_order, arguments: '{"query": "<<code>>"}'}}
      - {role: tool, tool_call_id: "functions.track_order:0", content: Delivered today in <<city>>.}
    expect: {calls: []}
