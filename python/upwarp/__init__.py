"""GPU kernels for any CUDA array that speaks DLPack, such as PyTorch's, CuPy's and JAX's.

`Array` is any such type, and a result has the type of the inputs. Results are new arrays. Unless a
function says otherwise, its inputs are all float32, all float16 or all bfloat16. `rung` names the kernel to
run, from `rungs(op)`; by default the library chooses.
"""

from . import _bindings
from ._arrays import Buffer, check
from ._bindings import *  # noqa: F403
from ._ops import VERSION, rungs

__version__ = VERSION
__all__ = ["Buffer", "check", "rungs"]
__all__ += _bindings.__all__
