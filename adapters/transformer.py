"""LemmaTag over a pretrained encoder."""

from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from evalkit.adapters.installed import NeedsInstalling
from evalkit.adapters.networks import LemmaTag, network_capabilities
from evalkit.contract import Task, Trainer, require
from evalkit.support.digests import content_digest
from evalkit.support.errors import InputError, extra


@dataclass(frozen=True)
class Transformer(LemmaTag, NeedsInstalling):
    """LemmaTag over a pretrained Hugging Face encoder."""

    name = "transformer"
    capabilities = network_capabilities(strength=15)

    encoder: Path | str = field(default="FacebookAI/xlm-roberta-base", metadata={"in_key": False})
    """A folder, or a name on the Hugging Face hub."""
    encoder_layers: int = 0
    """So many of its lower layers are used; 0 takes two thirds, since the top ones know less of morphology."""
    fine_tune: bool = False

    hidden: int = 256

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.encoder_layers >= 0, "encoder_layers cannot be negative")

    def pretrained(self, trainer: Trainer) -> tuple[str | None, bool]:
        from evalkit.resources.encoder import install

        what = ["encoder", self.installed_version(), self.encoder_layers]
        return trainer.keep(what, lambda new: install(str(self.encoder), self.encoder_layers, new)), not self.fine_tune

    def epochs_for(self, words: int) -> int:
        return self.epochs or max(4, round(super().epochs_for(words) * 0.7))

    def effort(self, task: Task, words: int) -> float:
        return super().effort(task, words) + words / 600 * (3 * self.epochs_for(words) if self.fine_tune else 1)

    def obstacle(self) -> str | None:
        try:
            with extra("transformer", "transformer runs a pretrained encoder"):
                find_spec("transformers") or import_module("transformers")
        except InputError as error:
            return str(error)
        return None

    def installed_version(self) -> str:
        return content_digest(self.encoder) if isinstance(self.encoder, Path) else _on_the_hub(self.encoder)


@cache
def _on_the_hub(name: str) -> str:
    """The name with its commit. Without the network, the hub's client answers from its own cache."""
    try:
        from huggingface_hub import hf_hub_download

        return f"{name}@{Path(hf_hub_download(name, 'config.json')).parent.name}"
    except Exception:  # training will say what is wrong, and this system alone will fail
        return name
