"""A stand-in for a GPU. Its tensors compute on the CPU, and keep CUDA's rules about mixing the two."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

aten = torch.ops.aten
DEVICE = torch.device("lazy", 0)  # a kind of device that every build of torch knows
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)


class Foreign(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, inner):
        with torch.inference_mode(inner.is_inference()):
            tensor = torch.Tensor._make_wrapper_subclass(
                cls,
                inner.shape,
                inner.stride(),
                inner.storage_offset(),
                dtype=inner.dtype,
                device=DEVICE,
            )
        tensor.inner = inner
        return tensor

    def tolist(self):
        return self.inner.tolist()

    def data_ptr(self):
        return self.inner.data_ptr()

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return _run(function, args, kwargs or {})


def _on_cpu(value):
    if isinstance(value, torch.device) and value.type == DEVICE.type:
        return torch.device("cpu")
    return value.inner if isinstance(value, Foreign) else value


def _run(function, args, kwargs):
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    foreign = any(isinstance(tensor, Foreign) for tensor in tensors)
    if function.overloadpacket in _INDEXING and isinstance(args[0], Foreign):
        tensors = tree_leaves(args[2:3])  # indices may stay on the CPU
    if foreign and function is not aten.copy_.default:
        assert all(isinstance(t, Foreign) or not t.dim() for t in tensors), (
            f"{function} mixes devices"
        )
    for device in (leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.device)):
        foreign = device.type == DEVICE.type
    inner_args, inner_kwargs = tree_map(_on_cpu, (args, kwargs))
    result = function(*inner_args, **inner_kwargs)
    if torch.Tag.inplace in function.tags:
        return args[0]
    return tree_map_only(torch.Tensor, Foreign, result) if foreign else result


class Dispatch(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return _run(function, args, kwargs or {})


class Literals(TorchFunctionMode):
    """Tensors made from Python's lists pass the dispatcher by."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and "lazy" in str(kwargs.get("device")):
            return function(*args, **kwargs | {"device": "cpu"}).to(kwargs["device"])
        if function is torch.Tensor.new_tensor:
            return torch.tensor(args[1], dtype=args[0].dtype).to(args[0].device)
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            index = tuple(
                torch.tensor(i, dtype=None if i else torch.long) if isinstance(i, list) else i
                for i in index
            )
            scalar = [
                torch.tensor(v, dtype=args[0].dtype) if isinstance(v, int | float) else v
                for v in args[2:]
            ]
            args = (args[0], index, *scalar)
        return function(*args, **kwargs)
