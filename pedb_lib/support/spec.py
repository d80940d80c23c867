"""Settings that users write: typed, and intolerant of misspelt names."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from pedb_lib.errors import PedbError, check_choice


def checked(what: str, kinds: Mapping[str, Any], settings: Mapping[str, Any], context: Any = None) -> dict[str, Any]:
    """The settings, each converted to its type in `kinds`."""
    converted = {}
    for name, value in settings.items():
        check_choice(f"{what} setting", name, kinds)
        if get_origin(kinds[name]) is Literal:
            check_choice(name, value, get_args(kinds[name]))
        try:
            converted[name] = _adapter(kinds[name]).validate_python(value, context=context)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, [name, *first["loc"]]))
            raise PedbError(f"{what} setting {where}: {first['msg']}, not {first['input']!r}.") from None
    return converted


@cache
def _adapter(kind: Any) -> TypeAdapter:
    is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
    return TypeAdapter(kind, config=None if is_model else ConfigDict(allow_inf_nan=False))


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True)

    def __init__(self, /, **settings: Any) -> None:
        kinds = {name: field.rebuild_annotation() for name, field in type(self).model_fields.items()}
        super().__init__(**checked(type(self).__name__, kinds, settings))
