# Their token counts are checked in prompt_tokens.
suite: vision
description: Generated one-colour images are seen, each in its place.
defaults:
  signal: vision
  lane: rest
  modes: either
  needs: [vision]
  values:
    first: {type: image_url, image_url: {url: <<image1>>}}
    second: {type: image_url, image_url: {url: <<image2>>}}
    third: {type: image_url, image_url: {url: <<image3>>}}
    ask: This is request <<code>>. Name the colour of each image, in order, with one basic English word each.
    question: {type: text, text: <<ask>>}
  expect: {reason: image_dropped}
probes:
  - id: one_image
    description: One image's colour is named.
    modes: both
    messages: [{role: user, content: [<<first>>, <<question>>]}]
    expect: {contains: [<<colour1>>]}
  - id: large_image
    description: The colour of an 896-pixel image that follows the text is named.
    messages: [{role: user, content: [<<question>>, {type: image_url, image_url: {url: "<<image1:896>>"}}]}]
    expect: {contains: [<<colour1>>]}
  - id: back_to_back
    description: Three images over two user messages in a row are named in order.
    lane: sentinel
    messages:
      - {role: user, content: [<<first>>]}
      - {role: user, content: [<<second>>, <<third>>, <<question>>]}
    expect: {contains: [<<colour1>>, <<colour2>>, <<colour3>>]}
    control:
      messages:
        - {role: user, content: [<<first>>]}
        - {role: user, content: [<<second>>]}
        - {role: user, content: [<<third>>, <<question>>]}
  - id: earlier_turn
    description: An image from an earlier turn is still seen.
    messages:
      - {role: user, content: [<<first>>, {type: text, text: Keep this for later.}]}
      - {role: assistant, content: I will., reasoning_content: Nothing is asked yet.}
    prompt: <<ask>>
    expect: {contains: [<<colour1>>]}
  - id: tool_result
    description: An image in a tool result is seen.
    needs: [tools, vision, images_in_tool_results]
    tools: [{name: screenshot}]
    messages:
      - {role: user, content: Take one screenshot. <<ask>>}
      - role: assistant
        content: ""
        reasoning_content: The screenshot comes first.
        tool_calls: [{id: "functions.screenshot:0", type: function, function: {name: screenshot, arguments: "{}"}}]
      - {role: tool, tool_call_id: "functions.screenshot:0", content: [<<first>>]}
    expect: {contains: [<<colour1>>]}
