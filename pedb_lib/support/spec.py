"""Settings that users write: typed, and intolerant of misspelt names."""

from collections.abc import Mapping
from functools import cache
from typing import Literal, TypeVar, cast, get_args, get_origin, overload

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from pedb_lib.errors import PedbError, check_choice

T = TypeVar("T")


@overload
def checked(
    what: str, kinds: Mapping[str, type[T]], settings: Mapping[str, object], context: object = None
) -> dict[str, T]: ...
@overload
def checked(
    what: str, kinds: Mapping[str, object], settings: Mapping[str, object], context: object = None
) -> dict[str, object]: ...
def checked(
    what: str, kinds: Mapping[str, object], settings: Mapping[str, object], context: object = None
) -> Mapping[str, object]:
    """Return the settings, each converted to the type that `kinds` gives for its name.

    An unknown name or an unfit value raises a PedbError, in which `what` says whose settings these are.
    `context` is handed to the types' pydantic validators.
    """
    converted = {}
    for name, value in settings.items():
        check_choice(f"{what} setting", name, kinds)
        annotation = kinds[name]
        if get_origin(annotation) is Literal:
            check_choice(name, value, get_args(annotation))
        try:
            converted[name] = _adapter(annotation).validate_python(value, context=context)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, [name, *first["loc"]]))
            raise PedbError(f"{what} setting {where}: {first['msg']}, not {first['input']!r}.") from None
    return converted


@cache
def _adapter(annotation: object) -> TypeAdapter[object]:
    """Return a validator that refuses infinity and NaN. A pydantic model brings its own configuration."""
    is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
    config = None if is_model else ConfigDict(allow_inf_nan=False)
    return TypeAdapter(cast(type[object], annotation), config=config)  # pydantic also takes unions and literals


class Spec(BaseModel):
    """A frozen pydantic model that reports an unknown name or an unfit value as a PedbError."""

    model_config = ConfigDict(frozen=True)

    def __init__(self, /, **settings: object) -> None:
        annotations = {name: field.rebuild_annotation() for name, field in type(self).model_fields.items()}
        super().__init__(**checked(type(self).__name__, annotations, settings))
