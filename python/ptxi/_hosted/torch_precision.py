"""On a GPU some operators sum 16-bit floats in 32 bits. The CPU's own are less exact there, or very slow."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

_aten = torch.ops.aten
WIDE_ON_GPU = {_aten.mm.default, _aten.bmm.default, _aten.addmm.default, _aten.baddbmm.default,
               _aten.native_layer_norm.default, _aten.native_layer_norm_backward.default}


def in_single_precision(operator: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Rounds each result once, if all the operands have the same 16-bit type."""
    is_backward = operator is _aten.native_layer_norm_backward.default
    # A layer norm's means and deviations stay in 32 bits from the forward pass to the backward pass.
    types = {leaf.dtype for leaf in tree_leaves([*args[:3], *args[5:]] if is_backward else args)
             if isinstance(leaf, torch.Tensor)}
    if types not in ({torch.float16}, {torch.bfloat16}):
        return operator(*args, **kwargs)
    (narrow,) = types
    result = operator(*tree_map_only(torch.Tensor, torch.Tensor.float, args), **kwargs)
    if operator is _aten.native_layer_norm.default:
        return result[0].to(narrow), *result[1:]
    return tree_map_only(torch.Tensor, lambda tensor: tensor.to(narrow), result)
