"""Runs a model as in eval mode, with no dropout and no gradient checkpointing, and leaves its own mode alone.

`model.eval()` would not do: the page runs on other threads, and would switch a model off in the middle of training.
"""

import inspect
from functools import partial
from types import MethodType
from typing import Any

from torch import nn


def in_eval_mode(module: Any) -> Any:
    """A view of a module that is in train mode. It has flags of its own, and shares the weights and the hooks."""
    children = {name: None if it is None else in_eval_mode(it) for name, it in module._modules.items()}
    if not module.training and all(children[name] is it for name, it in module._modules.items()):
        return module
    view = object.__new__(type(module))
    vars(view).update(vars(module), training=False, _modules=children, _buffers=dict(module._buffers))
    vars(view).pop("_compiled_call_impl", None)  # `model.compile()` binds it to the original
    if forward := vars(module).get("forward"):
        # Mixed precision wraps the class's own `forward`. Any other replacement may call the original module.
        wraps_own = inspect.ismethod(forward) and inspect.unwrap(forward.__func__) is inspect.unwrap(type(view).forward)
        vars(view)["forward"] = MethodType(forward.__func__, view) if wraps_own else partial(_switched, module)
    return view


def _switched(module: nn.Module, /, *arguments: Any, **options: Any) -> Any:
    training = [part for part in module.modules() if part.training]
    try:
        for part in training:
            part.training = False
        return module.forward(*arguments, **options)
    finally:
        for part in training:
            part.training = True
