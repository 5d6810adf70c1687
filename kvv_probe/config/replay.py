"""Settings for sampling the user's own traffic."""

from pydantic import Field

from kvv_probe.config.files import Section
from kvv_probe.config.values import Duration, FilePath

DEFAULT_MAX_TOKENS = 16_384
DEFAULT_TIMEOUT = 600


class ReplaySchedule(Section):
    file: FilePath
    """The traffic: K2VV samples or results, or an OpenAI batch input file."""
    reference_results: FilePath | None = None
    """The reference's saved replies to that traffic. Without them there is no trigger F1."""
    every: Duration = 3600
    """How often a request is sent."""
    max_tokens: int = Field(default=DEFAULT_MAX_TOKENS, gt=0)
    """The output cap. A request's own lower cap stays."""
    timeout: Duration = DEFAULT_TIMEOUT
    """For one whole exchange."""
    tokens_per_day: int = Field(default=500_000, gt=0)
    """A hard cap per UTC day, apart from the endpoint's own budget."""
    quote_in_logs: bool = False
    """Let the log quote a faulty call or an error message, either of which may hold private text."""
