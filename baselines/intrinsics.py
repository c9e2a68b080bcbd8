"""What Numba does not offer: memory on the stack or at an address, and cheap calls out of compiled code."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from mgp.baselines.layout import MAX_ARITY, MAX_SYMBOLS

intrinsic: Callable[..., Any] = extending.intrinsic  # A caller does not pass the typing context.
_WRITABLE = 0x200  # Python's PyBUF_WRITE


@intrinsic
def scratch(typing_context: Any) -> tuple:
    """Point at enough 16-bit integers for a walk over any tree. They last until the calling function returns."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        with builder.goto_entry_block():
            return builder.alloca(ir.IntType(16), MAX_SYMBOLS + MAX_ARITY)

    return types.CPointer(types.uint16)(), emit


@intrinsic
def array_at(typing_context: Any, address: Any, shape: Any, dtype: Any) -> tuple:
    """Do as `numba.carray`, which needs the reference counts that the kernels go without."""
    kind = types.Array(dtype.dtype, len(shape), "C")

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        array, sizes = context.make_array(kind)(context, builder), cgutils.unpack_tuple(builder, arguments[1])
        strides = [cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
        for size in reversed(sizes[1:]):
            strides.insert(0, builder.mul(strides[0], size))
        data = builder.inttoptr(arguments[0], array.data.type)
        context.populate_array(array, data=data, shape=sizes, strides=strides, itemsize=strides[-1], meminfo=None)
        return array._getvalue()

    return kind(address, types.UniTuple(types.intp, len(shape)), dtype), emit


def _memory_view(context: Any, builder: ir.IRBuilder, kind: Any, value: ir.Value) -> ir.Value:
    array = context.make_array(kind)(context, builder, value)
    signature = ir.FunctionType(cgutils.voidptr_t, [cgutils.voidptr_t, cgutils.intp_t, cgutils.int32_t])
    make = cgutils.get_or_insert_function(builder.module, signature, "PyMemoryView_FromMemory")
    start, size = builder.bitcast(array.data, cgutils.voidptr_t), builder.mul(array.nitems, array.itemsize)
    return builder.call(make, [start, size, cgutils.int32_t(_WRITABLE)])


@intrinsic
def call_python(typing_context: Any, address: Any, arrays: Any) -> tuple:
    """Call the Python function whose `id` is `address` with a memoryview of each array, and return its number.

    What it raises ends the compiled loop and reaches that loop's caller. Numba's object mode cannot take a function
    that is known only at run time.
    """

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        python, values = context.get_python_api(builder), cgutils.unpack_tuple(builder, arguments[1], len(arrays))
        views = [_memory_view(context, builder, *array) for array in zip(arrays, values, strict=True)]
        answer = python.call_function_objargs(builder.inttoptr(arguments[0], python.pyobj), views)
        for view in views:
            python.decref(view)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, answer)):
            context.call_conv.return_exc(builder)
        number = python.float_as_double(answer)
        python.decref(answer)
        return number

    return types.float64(address, arrays), emit


@intrinsic
def call_compiled(typing_context: Any, address: Any, rows: Any, operand_rows: Any) -> tuple:
    """Call the C function ``void(double *rows, int64 lanes, int32 *operand_rows)`` at `address`."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
        table, indices = (context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (1, 2))
        passed = [table.data, builder.extract_value(table.shape, 1), indices.data]
        function = ir.FunctionType(ir.VoidType(), [value.type for value in passed])
        builder.call(builder.inttoptr(arguments[0], function.as_pointer()), passed)

    return types.void(address, rows, operand_rows), emit
