"""`torch.ops.frameloom.first_layer` and its gradients."""

from collections.abc import Sequence
from typing import Any

import torch

from frameloom.torch.plans import Call, Geometry

_SETTINGS = "SymInt[] fields, int[] axes, int groups, str padding_mode, ScalarType dtype, bool last"

_library = torch.library.Library("frameloom", "DEF")  # type: ignore[no-untyped-call]
_library.define(  # type: ignore[no-untyped-call]
    f"first_layer(Tensor planes, Tensor table, Tensor weight, Tensor? bias, {_SETTINGS}, str plan)"
    " -> Tensor"
)
_library.define(  # type: ignore[no-untyped-call]
    "first_layer_weight_gradient(Tensor gradient, Tensor planes, Tensor table, Tensor weight, "
    f"{_SETTINGS}) -> Tensor"
)


def first_layer(
    planes: torch.Tensor,
    table: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    fields: Sequence[int],
    axes: Sequence[int],
    groups: int,
    padding_mode: str,
    dtype: torch.dtype,
    last: bool,
    plan: str,
) -> torch.Tensor:
    geometry = Geometry(tuple(axes), groups, padding_mode)
    call = Call(planes, table, weight, bias, fields, geometry, dtype, last)
    return call.follow(call.fastest() if plan == "auto" else plan)


def _empty_result(planes: torch.Tensor, _: Any, weight: torch.Tensor, *rest: Any) -> torch.Tensor:
    _, fields, axes, groups, padding_mode, dtype, last, _ = rest
    geometry = Geometry(tuple(axes), groups, padding_mode)
    shape, layout = geometry.output_shape(fields, weight.shape[0]), geometry.memory_format(last)
    return torch.empty(shape, dtype=dtype, device=planes.device, memory_format=layout)


def _weight_gradient(
    gradient: torch.Tensor,
    planes: torch.Tensor,
    table: torch.Tensor,
    weight: torch.Tensor,
    *settings: Any,
) -> torch.Tensor:
    fields, axes, groups, padding_mode, dtype, last = settings
    geometry = Geometry(tuple(axes), groups, padding_mode)
    call = Call(planes, table, weight, None, fields, geometry, dtype, last)
    with torch.autocast(planes.device.type, enabled=False):
        return torch.empty_like(weight).copy_(call.weight_gradient(gradient))


def _keep(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    planes, table, weight, bias, *ctx.settings, _ = inputs
    ctx.bias_dtype = None if bias is None else bias.dtype
    ctx.save_for_backward(planes, table, weight)


def _backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
    of_weight = of_bias = None
    if ctx.needs_input_grad[2]:
        operator = torch.ops.frameloom.first_layer_weight_gradient
        of_weight = operator(gradient, *ctx.saved_tensors, *ctx.settings)
    if ctx.needs_input_grad[3]:
        others = [0, *range(2, gradient.ndim)]
        of_bias = gradient.sum(others, dtype=torch.float32).to(ctx.bias_dtype)
    return None, None, of_weight, of_bias, *[None] * (len(ctx.settings) + 1)


for _name, _real, _fake in [
    ("first_layer", first_layer, _empty_result),
    ("first_layer_weight_gradient", _weight_gradient, lambda *given: torch.empty_like(given[3])),
]:
    _library.impl(_name, _real, "CompositeExplicitAutograd")  # type: ignore[no-untyped-call]
    torch.library.register_fake(f"frameloom::{_name}", _fake, lib=_library)
torch.library.register_autograd(
    "frameloom::first_layer", _backward, setup_context=_keep, lib=_library
)
