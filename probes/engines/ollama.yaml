# Read from ollama/ollama at fb3076099. It has not been run.
engine: ollama
title: Ollama
signs:
  reply: '"system_fingerprint": ?"fp_ollama"'
version: {path: api/version, field: version}
think_modes: [reasoning_effort]
differences:
  sampling:
    what: Any temperature, top_p or penalty is accepted, and n is not read.
    promises: {fixed_parameters: false}
    source: openai/openai.go
  validation:
    what: Fields that it does not know are dropped, and not refused.
    promises: {request_validation: false, dynamic_tools: false}
    source: openai/openai.go
  tool_choice:
    what: tool_choice and parallel_tool_calls are not supported.
    promises: {tool_choice_required: false, parallel_flag: false}
    skip: [k3_features.tool_choice.none]
    source: openai/openai.go
defects:
  max_completion_tokens_ignored:
    what: max_completion_tokens is ignored, so such a request has no cap at all.
    probes: [fidelity.cap.max_completion_tokens]
    reasons: [token_cap_ignored]
    source: openai/openai.go
  schema_keywords_hidden:
    what: Bounds, `const` and `pattern` in a tool's schema do not reach the model.
    probes: [fidelity.schema_visible]
    reasons: [schema_hidden]
    source: ollama/ollama#17142
cures:
  context_cut: raise OLLAMA_CONTEXT_LENGTH, or num_ctx in the Modelfile
  tool_parser: check that `ollama show` lists tools among the model's capabilities
  vision_path: check that `ollama show` lists vision among the model's capabilities
  chat_template: check TEMPLATE in the Modelfile
errors:
  - text: does not support tools
    means: tools_refused
    source: server/routes.go
