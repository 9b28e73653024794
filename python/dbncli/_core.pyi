# The C++ core (cpp/bindings). A last argument `threads` never changes a result.
from collections.abc import Sequence

from dbncli.arrays import Array, Floats, RowNumbers

def instruction_set() -> str: ...
def use_instruction_set(name: str, /) -> None: ...
def blas_version() -> str: ...
def blas_kernel() -> str: ...
def format_rows(values: Floats, threads: int, /) -> list[bytes]: ...

class Rows:
    def __init__(
        self, values: Array, numbers: RowNumbers, scale: float = 1, offset: float = 0
    ) -> None: ...
    def __len__(self) -> int: ...

class Rbm:
    def __init__(
        self,
        weight: Floats,
        visible_bias: Floats,
        hidden_bias: Floats,
        log_variance: Floats | None = None,
        units: Sequence[tuple[str, int]] = (),
    ) -> None: ...
    def log_variance(self) -> Floats: ...
    def parameters(self) -> tuple[Floats, Floats, Floats]: ...
    def finite(self) -> bool: ...
    def hidden_means(self, visible: Rows, threads: int, /) -> Floats: ...
    def visible_means(self, hidden: Rows, threads: int, /) -> Floats: ...
    def free_energy(self, visible: Rows, threads: int, /) -> Array: ...
    def reconstruction_errors(
        self, hidden: Rows, visible: Rows, threads: int, /
    ) -> tuple[Array, Array]: ...

class ContrastiveDivergence:
    def __init__(
        self,
        rbm: Rbm,
        gibbs_steps: int = 1,
        momentum: float = 0,
        weight_decay: float = 0,
        sparsity_target: float = 0,
        sparsity_cost: float = 0,
        centering: bool = False,
        seed: int = 0,
        layer: int = 0,
    ) -> None: ...
    def train(
        self, rows: Rows, batch_size: int, first_step: int, rates: Array, threads: int, /
    ) -> None: ...

class Network:
    def __init__(self, parameters: Sequence[tuple[Floats, Floats]], output: str) -> None: ...
    def parameters(self) -> list[tuple[Floats, Floats]]: ...
    def predict(self, rows: Rows, threads: int, /) -> Floats: ...

class Backpropagation:
    def __init__(
        self,
        network: Network,
        input_dropout: float = 0,
        dropout: float = 0,
        weight_decay: float = 0,
        label_smoothing: float = 0,
        seed: int = 0,
    ) -> None: ...
    def train(
        self,
        rows: Rows,
        targets: Array,
        weights: Array,
        batch_size: int,
        first_step: int,
        rates: Array,
        threads: int,
        /,
    ) -> float: ...
    def mean_gradient(self, layer: int, /) -> Floats: ...
