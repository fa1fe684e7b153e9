"""What the training loop reads from a family: the user's settings, and the family's own fixed choices."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from tellwhich.base.settings import require_within
from tellwhich.families.protocol import Family


@dataclass(frozen=True)
class LoopStyle:
    """The ways in which the training loop differs between families."""

    weight_decay: float = 0.0
    most_gradient_norm: float | None = None  # Longer gradients are scaled down to this.
    schedules_rate: bool = False  # The learning rate warms up and then falls to zero.
    allows_bfloat16: bool = False  # Where the hardware has it.
    seeds_each_step: bool = False  # Dropout then depends on the step alone, so a resumed run repeats an unbroken one.
    announces_epochs: bool = False  # Each epoch's figures get a line of their own, not just the status line.


@dataclass(frozen=True)
class NeuralSettings(Family):
    loop_style: ClassVar[LoopStyle] = LoopStyle()
    epochs: int = 30  # At most.
    patience: int = 3  # Epochs without gain before stopping; zero never stops early.
    batch_size: int = 64
    learning_rate: float = 1e-3
    dropout: float = 0.3
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"

    def __post_init__(self) -> None:
        require_within(self, epochs=(1, 10_000), batch_size=(1, 1e6), learning_rate=(1e-8, 10), dropout=(0, 0.95))
