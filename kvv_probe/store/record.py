"""A live object goes to disk and back through a record, which lists its stored fields."""

from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PlainSerializer

from kvv_probe.detect.tally import Tally

Live = TypeVar("Live")

# Written as [bad, total].
StoredTally = Annotated[
    tuple[float, float],
    BeforeValidator(lambda tally: (tally.bad, tally.total) if isinstance(tally, Tally) else tally),
    AfterValidator(lambda pair: Tally(bad=pair[0], total=pair[1])),
    PlainSerializer(lambda tally: (tally.bad, tally.total)),
]


class Record(BaseModel, Generic[Live]):
    """A field has the live object's name. Where the stored name differs, that is its alias."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    live: ClassVar[type[Any]]

    @classmethod
    def dump(cls, value: Live) -> bytes:
        return cls.of(value).model_dump_json(by_alias=True, exclude_defaults=True).encode()

    @classmethod
    def load(cls, stored: bytes | str) -> Live:
        """Raises ValidationError for a field that it does not know, rather than lose it."""
        return cls.model_validate_json(stored).revived()

    @classmethod
    def of(cls, value: Live) -> Self:
        return cls.model_validate(value, from_attributes=True, by_alias=False, by_name=True)

    def revived(self) -> Live:
        revived: Live = self.live(**{name: _revived(value) for name, value in vars(self).items()})
        return revived


def _revived(value: Any) -> Any:
    # A start reads millions of values, and `isinstance` on a model is slow.
    if (kind := type(value)) is dict:
        return {key: _revived(item) for key, item in value.items()}
    if kind is list:
        return [_revived(item) for item in value]
    return value.revived() if type(kind) is type(Record) else value
