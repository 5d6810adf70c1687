"""A request as a shell command that anyone with a key can run."""

import json
import re
from shlex import quote

from kvv_probe.config.endpoint import Endpoint
from kvv_probe.config.secrets import redact
from kvv_probe.vocabulary import Json
from kvv_probe.wire import openrouter
from kvv_probe.wire.protocols import DEFAULT_PROTOCOL, PROTOCOLS

KEY_VARIABLE = "API_KEY"


def curl_command(endpoint: Endpoint | None, body: Json) -> str:
    """The command reads secrets from environment variables, and the URL too if there is no endpoint."""
    words = ["-H 'Content-Type: application/json'"]
    if endpoint:
        words = [_url(endpoint), *words, *(f"-H {header}" for header in _headers(endpoint))]
        if endpoint.ca_file:
            words.append(f"--cacert {quote(str(endpoint.ca_file))}")
    else:
        key = _header(DEFAULT_PROTOCOL.key_header, KEY_VARIABLE, DEFAULT_PROTOCOL.key_prefix)
        words = [f'"{_from("BASE_URL")}/{DEFAULT_PROTOCOL.path}"', *words, f"-H {key}"]
    # The body is one line of ASCII in a quoted here-document, where the shell reads nothing into it.
    lines = " \\\n  ".join([*words, "--data-binary @- <<'JSON'"])
    return f"curl -gsSN {lines}\n{json.dumps(body)}\nJSON"


def _url(endpoint: Endpoint) -> str:
    url = endpoint.url(PROTOCOLS[endpoint.api].path)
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
    protocol = PROTOCOLS[endpoint.api]
    if (endpoint.api_key_env or endpoint.api_key_file) and protocol.key_header not in endpoint.headers_env:
        variable = endpoint.api_key_env or KEY_VARIABLE
        words[protocol.key_header] = _header(protocol.key_header, variable, protocol.key_prefix)
    return sorted(words.values())


def _header(name: str, variable: str, scheme: str = "") -> str:
    return f'"{name}: {scheme}{_from(variable)}"'


def _from(variable: str) -> str:
    """The shell stops and names the variable if it is not set."""
    name = re.sub(r"\W", "_", variable, flags=re.ASCII)
    return f"${{{name}:?}}"
