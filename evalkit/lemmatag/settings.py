"""The network's options. The defaults are those of the bare `lemmatag`."""

from dataclasses import dataclass, field
from typing import Literal

from joblib import cpu_count

from evalkit.contract import require

Layer = Literal["pos", "joint", "lemma"]
Mark = Literal["capitals", "suffixes", "prefixes", "guesses"]


@dataclass(frozen=True)
class Settings:
    # What is learned
    learn: Literal["corpus", "tasks"] | tuple[Layer, ...] = "corpus"
    """The layers to learn from: all that the corpus has, those of the run's tasks, or a list."""
    separate: bool = False
    """Train the tagger and the lemmatizer as two networks that share nothing."""
    components: bool = True
    """Predict each part of a tag too: its features, and its positions in a positional tagset."""
    compose: bool = True
    """Let tags share weights through their parts, so that rare tags learn from frequent ones."""
    network_per_category: bool = False
    """For `pipeline`, train one network for each category in place of using the component heads."""

    # The encoder
    characters: Literal["lstm", "gru", "cnn", "none"] = "lstm"
    character_size: int = 32
    character_hidden: int = 64
    """The width of each direction, or half the number of filters."""
    words: Literal["lower", "exact", "none"] = "lower"
    word_size: int = 128
    least_count: int = 2
    """Rarer words and marks get no vector."""
    marks: tuple[Mark, ...] = ("capitals", "suffixes", "prefixes", "guesses")
    """Further vectors of a word. `guesses` are the known lemmas that it could be a form of."""
    summed: bool = False
    """Sum the character and word vectors, and the two directions of each layer, in place of joining them."""
    hidden: int = 384
    depth: int = 2

    # The lemmatizer
    lemma_head: Literal["edits", "decoder"] = "edits"
    tag_features: int = 64
    """The width of the tagger's output as the lemmatizer gets it; 0 for none."""

    # The loss
    component_weight: float = 0.1
    lemma_weight: float = 0.5
    label_smoothing: float = 0.1
    dropout: float = 0.2
    word_dropout: float = 0.35

    # The schedule
    epochs: int = 0
    """0 scales their number to the corpus."""
    batch_sentences: int = 0
    """So many random sentences a batch; 0 takes sentences of similar length, scaled to the corpus."""
    learning_rate: float = 0.005
    schedule: Literal["linear", "steps"] = "linear"
    """`steps` quarters the rate after a half and after three quarters of the epochs."""
    clip: float = 3.0
    time_limit: float = 0
    """Seconds. The schedule hurries where it must, so the model then depends on the clock. 0 is none."""
    development: float = 0.03
    """The share of the training part to hold out, up to 5,000 words, if the scenario names no data."""

    # The machine
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int = field(default_factory=lambda: min(cpu_count(only_physical_cores=True), 4))

    def __post_init__(self) -> None:
        sizes = (
            self.character_size,
            self.character_hidden,
            self.word_size,
            self.hidden,
            self.depth,
            self.threads,
        )
        require(min(sizes) > 0 and self.learning_rate > 0, "sizes, threads and learning_rate must be positive")
        require(
            min(self.epochs, self.batch_sentences, self.tag_features, self.time_limit) >= 0, "counts cannot be negative"
        )
        shares = (self.dropout, self.word_dropout, self.label_smoothing, self.development)
        require(all(0 <= share < 1 for share in shares), "dropouts, smoothing and development lie from 0 to 1")
        require(self.hidden % 2 == 0, "hidden must be even")
        require(
            self.characters != "none" or self.words != "none" or bool(self.marks),
            "the network needs characters, words or marks",
        )
        require(self.characters != "none" or self.lemma_head != "decoder", "the decoder needs characters")

    def epochs_for(self, words: int) -> int:
        """Small corpora need more passes: the work grows as the square root of the corpus."""
        return self.epochs or max(4, min(40, round(7000 / words**0.5)))

    def batch_words_for(self, words: int) -> int:
        return max(100, min(800, round(1.3 * words**0.5)))
