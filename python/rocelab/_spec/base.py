"""What all sections of a scenario have in common."""

from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Discriminator, ValidationError, model_validator

from .._core import InputError
from .fields import keyword

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
    from pydantic_core import ErrorDetails
else:
    ModelMetaclass = type(BaseModel)

S = TypeVar("S", bound="Section")
T = TypeVar("T")

MOST_COMPLAINTS = 10


def _complaint(error: "ErrorDetails") -> str:
    # Pydantic also lists the member of a union that it tried. Ours are named in brackets.
    steps = [step for step in error["loc"] if not str(step).startswith(("<", "["))]
    place = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in steps).lstrip(".")
    if error["type"] == "missing":
        return f"{place} is missing"
    if error["type"] == "value_error":
        text = str(error["ctx"]["error"])
    elif error["type"].startswith("unknown_"):
        given = _choice(error["input"], error["type"].removeprefix("unknown_"))
        text = f"{error['msg']}, but it is {'missing' if given is None else f'{given!r:.80}'}"
    elif error["type"] == "model_type":
        text = f"expected a table of settings, not {error['input']!r:.80}"
    else:
        text = f"{error['msg'].replace('Input should', 'must')}, not {error['input']!r:.80}"
    return f"{place}: {text}" if place else text


def _input_error(error: ValidationError) -> InputError:
    return InputError("\n".join(map(_complaint, error.errors()[:MOST_COMPLAINTS])))


class _RaisesInputError(ModelMetaclass):
    # Not in __init__, which pydantic would then call for nested sections too, losing their place.
    def __call__(self, *args: Any, **settings: Any) -> Any:
        try:
            return super().__call__(*args, **settings)
        except ValidationError as error:
            raise _input_error(error) from None


def _key(key: object) -> str:
    return str(key).strip().lower().replace("-", "_")


class Section(BaseModel, metaclass=_RaisesInputError):
    """A table of settings. One that is left out, or None, takes its default."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        settings = {}
        for key, value in given.items():
            if _key(key) not in cls.model_fields:
                raise ValueError(f"unknown key {key!r} (= {value!r:.40}); {cls._hint(_key(key))}")
            if _key(key) in settings:
                raise ValueError(f"{key!r} is given twice")
            settings[_key(key)] = keyword(value) if _key(key) in ("kind", "variant") else value
        return {key: value for key, value in settings.items() if value is not None}

    @classmethod
    def _hint(cls, key: str) -> str:
        if close := get_close_matches(key, cls.model_fields, n=1):
            return f"did you mean {close[0]!r}?"
        return f"the keys are {', '.join(cls.model_fields)}"

    def model_post_init(self, context: Any, /) -> None:
        # A dump has only what was set, and must still tell the kinds of section apart.
        self.__pydantic_fields_set__ |= {"kind", "variant"} & type(self).model_fields.keys()

    @classmethod
    def _read(cls: type[S], settings: object, folder: Path | None) -> S:
        try:
            return cls.model_validate(settings, context=folder)
        except ValidationError as error:
            raise _input_error(error) from None

    def _fill(self, struct: T, *, but: Collection[str] = ()) -> T:
        """Copies what was set to the fields of the same name in a C++ struct."""
        for name in self.model_fields_set - {"kind", "variant", *but}:
            setattr(struct, name, getattr(self, name))
        return struct

    def __repr_args__(self) -> Any:
        return [(name, value) for name, value in super().__repr_args__() if value is not None]


def _choice(given: Any, key: str) -> Any:
    if isinstance(given, dict):
        return next((value for name, value in given.items() if _key(name) == key), None)
    return getattr(given, key, given)


def chosen_by(key: str, what: str, names: Collection[str], default: str = "") -> Discriminator:
    """Picks the member of a union whose tag is `<name>`."""

    def tag(given: Any) -> str:
        name = _choice(given, key)
        return f"<{default if name is None else keyword(name)}>"

    message = f"expected {what} whose {key} is one of {', '.join(names)}"
    return Discriminator(tag, custom_error_type=f"unknown_{key}", custom_error_message=message)
