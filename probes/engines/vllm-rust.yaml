engine: vllm-rust
title: vLLM (Rust frontend)
extends: vllm
signs:
  owned_by: [vllm-frontend-rs]
think_modes: [reasoning_effort, opensource]  # 0.35.0 ignores `chat_template_kwargs.thinking_effort`.
differences:
  format_blocks_tools: null
defects:
  stop_leaks_markup: null
  numbers_as_strings: null
  none_gives_blank_reply: null
