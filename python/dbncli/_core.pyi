# The C++ core (cpp/bindings). A last argument `threads` never changes a result.
from collections.abc import Callable, Sequence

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

class Geometry:
    def __init__(
        self, image: tuple[int, int, int], filter: tuple[int, int], pool: tuple[int, int], /
    ) -> None: ...

class Rbm:
    def __init__(
        self,
        weight: Floats,
        visible_bias: Floats,
        hidden_bias: Floats,
        log_variance: Floats | None = None,
        units: Sequence[tuple[str, int]] = (),
        linear_hidden: bool = False,
        geometry: Geometry | None = None,
    ) -> None: ...
    def log_variance(self) -> Floats: ...
    def parameters(self) -> tuple[Floats, Floats, Floats]: ...
    def finite(self) -> bool: ...
    def hidden_means(self, visible: Rows, threads: int, /) -> Floats: ...
    def visible_means(self, hidden: Rows, threads: int, /) -> Floats: ...
    def free_energy(self, visible: Rows, threads: int, /) -> Array: ...
    def hidden_free_energy(self, hidden: Rows, length: float, threads: int, /) -> Array: ...
    def packed_step(self) -> float: ...
    def reconstruction_errors(
        self, hidden: Rows, visible: Rows, threads: int, /
    ) -> tuple[Array, Array]: ...

_Average = Callable[[Floats], None] | None  # makes a gradient the mean over ranks, in place

class _Resumable:
    def shared_state(self) -> Array: ...
    def own_state(self) -> Array: ...
    def resume(self, shared: Array, own: Array | None, /) -> None: ...

class LearningRule:
    def __init__(
        self,
        gibbs_steps: int = 1,
        momentum: float = 0,
        weight_decay: float = 0,
        sparsity_target: float = 0,
        sparsity_cost: float = 0,
        centering: bool = False,
        chains: int = 0,
        temperatures: int = 1,
        seed: int = 0,
        layer: int = 0,
    ) -> None: ...

class UpDown(_Resumable):
    def __init__(
        self,
        recognition: tuple[Rbm, ...],
        generative: tuple[Rbm, ...],
        top: Rbm,
        rule: LearningRule,
        lower_share: float = 1,
        average: _Average = None,
    ) -> None: ...
    def train(
        self,
        rows: Rows,
        labels: Rows | None,
        batch_size: int,
        first_step: int,
        rates: Array,
        threads: int,
        /,
    ) -> None: ...

class ContrastiveDivergence(_Resumable):
    def __init__(self, rbm: Rbm, rule: LearningRule, average: _Average = None) -> None: ...
    def train(
        self, rows: Rows, batch_size: int, first_step: int, rates: Array, threads: int, /
    ) -> None: ...
    def samples(self) -> Floats: ...
    def chains(self) -> Floats: ...
    def start_chains(self, hidden: Rows, /) -> None: ...
    def take_ladder_figures(self) -> tuple[list[float], float]: ...

_Key = tuple[int, int, int]  # of the random numbers: seed, stream, step

def observe(rbm: Rbm, visible: Rows, key: _Key, threads: int, /) -> Floats: ...
def sample_visible(
    rbm: Rbm, hidden: Rows, lengths: Array, key: _Key, threads: int, /
) -> Floats: ...
def impute(
    rbm: Rbm, start: Rows, known: Rows, sweeps: int, draw: bool, key: _Key, threads: int, /
) -> Floats: ...

class Annealing:
    def __init__(
        self, rbm: Rbm, base_bias: Floats, start: Rows, beta: float, key: _Key, /
    ) -> None: ...
    def follow(self, betas: Sequence[float], threads: int, /) -> None: ...
    def log_weights(self) -> Array: ...
    def base_log_partition(self) -> float: ...
    def visible(self) -> Floats: ...
    def hidden(self) -> Floats: ...

class Network:
    def __init__(
        self,
        parameters: Sequence[tuple[Floats, Floats]],
        output: str,
        linear: int | None = None,
        geometries: Sequence[Geometry] = (),
    ) -> None: ...
    def parameters(self) -> list[tuple[Floats, Floats]]: ...
    def predict(self, rows: Rows, threads: int, /) -> Floats: ...

class Backpropagation(_Resumable):
    def __init__(
        self,
        network: Network,
        input_dropout: float = 0,
        dropout: float = 0,
        weight_decay: float = 0,
        label_smoothing: float = 0,
        seed: int = 0,
        reconstruct: Sequence[tuple[str, int]] = (),
        average: _Average = None,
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
