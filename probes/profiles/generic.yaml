# Any OpenAI-compatible chat model. It lists every promise that a shipped probe can need.
profile: generic
promises:
  tools: true
  tool_choice_required: true
  usage_adds_up: true     # usage comes back, with reasoning counted inside completion_tokens
  thinking: false         # reasoning comes back in a field of its own
  thinking_effort: false  # low, high and max
  thinking_off: false
markup:
  calls:
    - <|open|>tools
    - <|open|>call
    - <|tool_calls_section_begin|>
    - <|tool_call_begin|>
    - <|tool_call_argument_begin|>
    - <tool_call>
    - <function=
    - "[TOOL_CALLS]"
    - <|python_tag|>
  reasoning: [<think>, </think>, <|open|>think, <|close|>think]
  other:
    - <|open|>
    - <|close|>
    - <|sep|>
    - <|end_of_msg|>
    - <|kimi_image_placeholder|>
    - <|media_pad|>
    - <|tool_call_end|>
    - <|tool_calls_section_end|>
    - <|im_system|>
    - <|im_user|>
    - <|im_assistant|>
    - <|im_middle|>
    - <|im_start|>
    - <|im_end|>
    - <|endoftext|>
    - <|eot_id|>
    - "[BOS]"
    - "[EOS]"
    - "[EOT]"
