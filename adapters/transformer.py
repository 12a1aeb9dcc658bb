"""LemmaTag over a pretrained encoder."""

from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from evalkit.adapters.installed import NeedsInstalling
from evalkit.adapters.networks import NeuralSystem, network_capabilities
from evalkit.contract import Task, Trainer, require
from evalkit.support.digests import content_digest
from evalkit.support.errors import InputError, extra

_EPOCHS_SHARE = 0.7  # of a network's usual epochs, since pretrained vectors leave less to learn
_LEAST_EPOCHS = 4
_ENCODER_SPEED = 600  # words a second, roughly
_TRAINING_PASS_COST = 3  # a forward and a backward pass, counted in forward passes


@dataclass(frozen=True)
class Transformer(NeuralSystem, NeedsInstalling):
    """LemmaTag over a pretrained Hugging Face encoder."""

    name = "transformer"
    capabilities = network_capabilities(strength=15)

    encoder: Path | str = field(default="FacebookAI/xlm-roberta-base", metadata={"in_key": False})
    """A folder, or a name on the Hugging Face hub."""
    encoder_layers: int = 0
    """So many of its lower layers are used; 0 takes two thirds, since the top ones know less of morphology."""
    fine_tune: bool = False
    """Train the encoder too. Otherwise it is frozen, and reads each sentence only once."""
    encoder_precision: Literal["auto", "fp32"] = "auto"
    """With `auto`, a frozen encoder computes in bf16 on a CPU that has instructions for it."""

    hidden: int = 256

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.encoder_layers >= 0, "encoder_layers cannot be negative")

    def pretrained(self, trainer: Trainer) -> tuple[str | None, bool]:
        from evalkit.resources.encoder import install

        source, layers = str(self.encoder), self.encoder_layers
        allows_bf16 = self.encoder_precision == "auto" and not self.fine_tune
        description = ["encoder", self.installed_version(), layers, allows_bf16]
        key = trainer.keep(description, lambda folder: install(source, layers, folder, allows_bf16=allows_bf16))
        return key, not self.fine_tune

    def epochs_for(self, words: int) -> int:
        return self.epochs or max(_LEAST_EPOCHS, round(super().epochs_for(words) * _EPOCHS_SHARE))

    def effort(self, task: Task, words: int) -> float:
        passes = _TRAINING_PASS_COST * self.epochs_for(words) if self.fine_tune else 1
        return super().effort(task, words) + words / _ENCODER_SPEED * passes

    def obstacle(self) -> str | None:
        try:
            with extra("transformer", "transformer runs a pretrained encoder"):
                if not find_spec("transformers"):  # importing it is slow, so that is done only to get the error
                    import_module("transformers")
        except InputError as error:
            return str(error)
        return None

    def installed_version(self) -> str:
        return content_digest(self.encoder) if isinstance(self.encoder, Path) else _hub_version(self.encoder)


@cache
def _hub_version(name: str) -> str:
    """The name with its commit. Without the network, the hub's client answers from its own cache."""
    try:
        from huggingface_hub import hf_hub_download

        return f"{name}@{Path(hf_hub_download(name, 'config.json')).parent.name}"
    except Exception:  # training will say what is wrong, and this system alone will fail
        return name
