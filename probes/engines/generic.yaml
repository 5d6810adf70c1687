# Any server that is not known by name: how most of them differ, and the error texts that several share.
engine: generic
title: an OpenAI-compatible server
differences:
  sampling:
    what: Any temperature, top_p, penalty or n is accepted.
    promises: {fixed_parameters: false}
    source: True of every open engine in this folder
  validation:
    what: Malformed tools, messages and formats are accepted.
    promises: {request_validation: false}
    source: True of most of them
errors:
  - text: content[_ ](filter|policy)(?!_fallback)|moderation|guardrail
    means: content_filtered
    source: Moonshot's and OpenRouter's lists of error types
  - text: exceeded_current_quota|insufficient[_ ](quota|balance|credits)
    means: no_balance
    source: Moonshot's list of error types
  - text: (?s)^(?=.*(quota|usage limit|key limit)).*(per[ _-]?(sec|min)|/(s|sec|second|min|minute)\b|\b[rt]pm\b)
    means: rate_limited
    source: A quota that comes back within a minute is a rate limit, so this goes before the next two
  - text: exceeded your (current )?quota|credit balance is too low|key limit exceeded
    means: no_balance
    source: The wordings of OpenAI, Anthropic and OpenRouter
  - text: usage limit|(daily|weekly|monthly) (quota|budget|spend)|quota (will|is) (reset|be refreshed|exhausted)
    means: no_balance
    source: openclaw/openclaw#142656 and MoonshotAI/kimi-code#3014, both under a 403
  - text: overloaded
    means: overloaded
    source: Moonshot's engine_overloaded_error and OpenRouter's provider_overloaded
  - text: upstream request failed
    means: server_error
    source: OnesoftQwQ/opencode-go-copilot#63, under a 400
  - text: >-
      maximum context length|context_length_exceeded|longer than the (model's )?context length|prompt is too long|exceed context limit
    means: context_too_short
    source: The phrases that LiteLLM looks for, in exception_mapping_utils.py
