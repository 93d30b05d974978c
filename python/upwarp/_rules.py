"""What PyTorch needs beyond a descriptor: shapes in symbols, and gradients. An op's binding.py gives them."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias, TypeVar

if TYPE_CHECKING:
    from torch import Tensor as Tensor
else:
    Tensor = Any  # the package works without PyTorch

Shape: TypeAlias = Sequence[int]
Shapes: TypeAlias = Sequence[Shape]
Gradients: TypeAlias = Sequence[Tensor | None]
Saving: TypeAlias = tuple[str, ...] | Callable[..., tuple[str, ...]]
Rule = TypeVar("Rule", bound=Callable[..., Any])


class Context(Protocol):
    """What a call left for its backward pass. An absent tensor and its shape are None."""

    saved_tensors: tuple[Any, ...]
    shapes: list[Any]  # of each input
    needs: tuple[bool, ...]  # whether each input needs a gradient


class Backward(NamedTuple):
    gradients: Callable[..., Gradients]
    saving: Saving


SHAPES: dict[str, Callable[..., Shapes]] = {}
BACKWARDS: dict[str, Backward] = {}


def shapes_of(op: str) -> Callable[[Rule], Rule]:
    """Registers `rule(*inputs, **options)`, which gives each output's shape from lengths that may be symbols.
    An op whose outputs all have its first input's shape needs none."""

    def register(rule: Rule) -> Rule:
        SHAPES[op] = rule
        return rule

    return register


def gradients_of(op: str, saving: Saving = ()) -> Callable[[Rule], Rule]:
    """Registers `rule(context, *the outputs' gradients, **options)`, which gives each input's gradient.
    `saving` names the inputs and outputs that it reads, or is a function of the options that does. Of several
    outputs, an unused one has None."""

    def register(rule: Rule) -> Rule:
        BACKWARDS[op] = Backward(rule, saving)
        return rule

    return register


def no_backward(name: str) -> NotImplementedError:
    return NotImplementedError(
        f"upwarp has no backward for {name}: detach its inputs, or use PyTorch's op to get a gradient"
    )
