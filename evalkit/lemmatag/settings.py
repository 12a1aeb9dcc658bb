"""The network's options.

An older saved model gets the default of any option that it lacks. So these defaults stay as they are, and presets
override them.
"""

from dataclasses import dataclass, field
from typing import Literal

from joblib import cpu_count

from evalkit.contract import require

Layer = Literal["pos", "joint", "lemma"]
Mark = Literal["capitals", "suffixes", "prefixes", "guesses"]

# By default, the number of epochs falls with the square root of the corpus's size, and the batch size grows with it.
_EPOCHS_SCALE, _LEAST_EPOCHS, _MOST_EPOCHS = 7000, 4, 40
_BATCH_SCALE, _LEAST_BATCH_WORDS, _MOST_BATCH_WORDS = 1.3, 100, 800


@dataclass(frozen=True)
class Settings:
    """The architecture and the training of a network. Each field is an option in a scenario, and is saved with the
    model."""

    # What is learned
    learn: Literal["corpus", "tasks"] | tuple[Layer, ...] = "corpus"
    """The layers to learn from: all that the corpus has, those of the run's tasks, or a list."""
    separate: bool = False
    """Train the tagger and the lemmatizer as two networks that share nothing."""
    components: bool = True
    """Predict each part of a tag too: its features, and its positions in a positional tagset."""
    compose: bool = True
    """Let tags share weights through their parts, so that rare tags learn from frequent ones."""
    pos_agreement: bool = False
    """When tagging, weigh each whole tag by the probability of its POS. That gains POS tags, and may cost features."""
    network_per_category: bool = False
    """For `pipeline`, train one network for each category instead of using the component heads."""

    # The encoder
    characters: Literal["lstm", "gru", "cnn", "none"] = "lstm"
    """The character encoder."""
    character_size: int = 32
    """The width of a character's embedding."""
    character_hidden: int = 64
    """The width of each direction, or half the number of filters."""
    character_table: bool = False
    """Give the convolution's characters no dropout, so that a CPU can look up what each adds to each filter."""
    words: Literal["lower", "exact", "none"] = "lower"
    """Whether words are embedded in lower case, as they stand, or not at all."""
    word_size: int = 128
    least_count: int = 2
    """Rarer words and marks get no vector."""
    marks: tuple[Mark, ...] = ("capitals", "suffixes", "prefixes", "guesses")
    """Sparse features of a word, each with an embedding. `guesses` are the known lemmas that it could be a form of."""
    summed: bool = False
    """Sum the character and word vectors, and the two directions of each layer, instead of joining them."""
    hidden: int = 384
    """The width of a word's vector in its sentence."""
    depth: int = 2
    """The number of BiLSTM layers over the sentence."""
    convolutions: int = 0
    """The number of gated convolutions over three words, below those layers."""
    tag_guesses: int = 0
    """The network is shown so many of each form's likeliest tags by the training data's counts; 0 for none."""

    # The lemmatizer
    lemma_head: Literal["edits", "decoder"] = "edits"
    """`edits` ranks the edit trees that fit a form, and `decoder` generates the lemma's characters."""
    tag_features: int = 64
    """The width of the tagger's output as the lemmatizer gets it; 0 for none."""
    settled_count: int = 0
    """A form that training has so often, always with one lemma, keeps that without ranking. 0 ranks every form."""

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
    embedding_rate: float = 1.0
    """The embedding tables' share of the learning rate. A low one keeps rare words from being learned by heart."""
    weight_decay: float = 0.0
    """Decoupled, as in AdamW. Embedding tables do not decay."""
    schedule: Literal["linear", "steps"] = "linear"
    """`steps` quarters the rate after a half and after three quarters of the epochs."""
    clip: float = 3.0
    """The largest global norm of the gradients."""
    time_limit: float = 0
    """Seconds. The schedule hurries where it must, so the model then depends on the clock. 0 is none."""
    development: float = 0.03
    """The share of the training part to hold out, up to 5,000 words, if the scenario names no data."""

    # The hardware
    device: Literal["auto", "cpu", "cuda"] = "auto"
    tagging_precision: Literal["auto", "fp32"] = "fp32"
    """With `auto`, a trained network computes in bf16 on a CPU that has instructions for it."""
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
            min(
                self.epochs,
                self.batch_sentences,
                self.tag_features,
                self.time_limit,
                self.convolutions,
                self.tag_guesses,
                self.settled_count,
                self.embedding_rate,
                self.weight_decay,
            )
            >= 0,
            "counts cannot be negative",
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
        """The number of epochs for a corpus of so many words. Small corpora need more."""
        return self.epochs or max(_LEAST_EPOCHS, min(_MOST_EPOCHS, round(_EPOCHS_SCALE / words**0.5)))

    def batch_words_for(self, words: int) -> int:
        """The number of words in a batch, for a corpus of so many words."""
        return max(_LEAST_BATCH_WORDS, min(_MOST_BATCH_WORDS, round(_BATCH_SCALE * words**0.5)))
