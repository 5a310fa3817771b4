"""How much memory a call leaves behind, measured from outside."""

import weakref

from torch import Tensor
from torch.overrides import TorchFunctionMode


class KeptTensors(TorchFunctionMode):
    """Watches the tensors that torch makes inside a `with` block."""

    def __init__(self) -> None:
        super().__init__()
        self.made: list[weakref.ref[Tensor]] = []

    def __torch_function__(self, function, types, arguments=(), named=None):
        result = function(*arguments, **(named or {}))
        given = {it.untyped_storage().data_ptr() for it in arguments if isinstance(it, Tensor)}
        if type(result) is Tensor and result.untyped_storage().data_ptr() not in given:  # a view takes no memory
            self.made.append(weakref.ref(result))
        return result

    def nbytes(self) -> int:
        """Of those that something still holds."""
        return sum(tensor.nbytes for made in self.made if (tensor := made()) is not None)
