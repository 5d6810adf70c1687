"""Ways in which real endpoints break, in one table for each stage of serving a request."""

from ..quirk import Quirk
from . import admission, generation, parsing, prompting, transport

FAULTS: dict[str, Quirk] = {
    **admission.FAULTS,
    **prompting.FAULTS,
    **generation.FAULTS,
    **parsing.FAULTS,
    **transport.FAULTS,
}
