"""The base of everything a user writes settings into: frozen, typed, and intolerant of misspelt names."""

from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError

from pedb_lib.errors import PedbError, check_choice


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, /, **settings: Any) -> None:
        fields, what = type(self).model_fields, type(self).__name__
        for name, value in settings.items():
            check_choice(f"{what} setting", name, fields)
            if get_origin(fields[name].annotation) is Literal:
                check_choice(name, value, get_args(fields[name].annotation))
        try:
            super().__init__(**settings)
        except ValidationError as error:
            first = error.errors()[0]
            given = "" if first["type"] == "missing" else f", not {first['input']!r}"
            raise PedbError(f"{what} setting {'.'.join(map(str, first['loc']))}: {first['msg']}{given}.") from None

    def but(self, **changes: Any) -> Self:
        """A checked copy with some settings changed."""
        return type(self)(**{name: getattr(self, name) for name in self.model_fields_set} | changes)
