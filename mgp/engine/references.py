"""Dataclasses that kernels share by reference.

Numba passes a tuple field by field, and counts a reference to each of its arrays at every call. That is slow to run
and slower to compile. A reference is one pointer, and compiled code may also assign to its fields.
"""

from dataclasses import fields
from typing import Any, cast

from numba import types
from numba.experimental import structref
from numba.extending import intrinsic


@structref.register
class ReferenceType(types.StructRef):
    """The Numba type of a reference to a dataclass, given the type of each field in order."""

    def __init__(self, dataclass: type, *kinds: Any) -> None:
        super().__init__(zip((field.name for field in fields(dataclass)), kinds, strict=True))
        self.name = dataclass.__name__

    @property
    def contents(self) -> Any:
        """The type of the tuple that `refer_to` takes."""
        return types.Tuple(tuple(self.field_dict.values()))


class Reference(structref.StructRefProxy):
    """How Python holds one. It can only be handed to kernels."""


structref.define_boxing(ReferenceType, Reference)


def _refer_to(typing_context: Any, contents: Any, reference_type: Any) -> Any:
    kind, new = reference_type.instance_type, cast(Any, structref.new)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        reference = context.compile_internal(builder, lambda: new(kind), kind(), ())
        for place, (name, field) in enumerate(kind.field_dict.items()):
            assign = context.get_setattr(name, types.void(kind, field))
            assign(builder, (reference, builder.extract_value(arguments[0], place)))
        return reference

    return kind(contents, reference_type), emit


# In compiled code, ``refer_to(contents, reference_type)`` makes a reference to a tuple of fields.
refer_to: Any = intrinsic(_refer_to)
