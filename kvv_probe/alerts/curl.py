"""A request as a shell command that anyone with a key can run."""

import json
import re
from shlex import quote

from kvv_probe.config.endpoint import Endpoint
from kvv_probe.config.secrets import redact
from kvv_probe.vocabulary import Json
from kvv_probe.wire import openrouter

KEY_VARIABLE = "API_KEY"


def curl_command(endpoint: Endpoint | None, request: Json) -> str:
    """Secrets are read from variables. With no endpoint, so is the URL."""
    words = ["-H 'Content-Type: application/json'"]
    if endpoint:
        words = [_url(endpoint), *words, *(f"-H {header}" for header in _headers(endpoint))]
        if endpoint.ca_file:
            words.append(f"--cacert {quote(str(endpoint.ca_file))}")
    else:
        key = _header("Authorization", KEY_VARIABLE, "Bearer ")
        words = [f'"{_from("BASE_URL")}/chat/completions"', *words, f"-H {key}"]
    # The body is one line of ASCII in a quoted here-document, where the shell reads nothing into it.
    lines = " \\\n  ".join([*words, "--data-binary @- <<'JSON'"])
    return f"curl -gsSN {lines}\n{json.dumps(request)}\nJSON"


def _url(endpoint: Endpoint) -> str:
    url = endpoint.url("chat/completions")
    secret = [name for name, value in url.query.items() if redact(value) != value]
    public = url.without_query_params(*secret)
    word, joint = quote(str(public)), "&" if public.query else "?"
    for name in secret:
        word += quote(f"{joint}{name}=") + f'"{_from(name.upper())}"'
        joint = "&"
    return word


def _headers(endpoint: Endpoint) -> list[str]:
    plain = (openrouter.HEADERS if endpoint.is_openrouter else {}) | endpoint.headers
    words = {name: quote(f"{name}: {value}") for name, value in plain.items()}
    for name in endpoint.secret_header_names:
        words[name] = _header(name, endpoint.headers_env.get(name, name.upper()))
    if (endpoint.api_key_env or endpoint.api_key_file) and "Authorization" not in endpoint.headers_env:
        words["Authorization"] = _header("Authorization", endpoint.api_key_env or KEY_VARIABLE, "Bearer ")
    return sorted(words.values())


def _header(name: str, variable: str, scheme: str = "") -> str:
    return f'"{name}: {scheme}{_from(variable)}"'


def _from(variable: str) -> str:
    """The shell stops and names the variable if it is not set."""
    name = re.sub(r"\W", "_", variable, flags=re.ASCII)
    return f"${{{name}:?}}"
