"""The paper's lemmatizer (section 2.3): an LSTM that spells the lemma, attending to the form's characters."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from evalkit.lemmatag.batches import IGNORED, LONGEST_WORD, Batch
from evalkit.lemmatag.encoder import Encoded
from evalkit.lemmatag.layers import Dropout
from evalkit.lemmatag.ragged import rows_of
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.vocabulary import BEGIN, CONTROLS, END, UNKNOWN, Vocabulary

EXTRA_LENGTH = 10
"""A lemma is at most this much longer than its form."""
_GATES = 4  # of an LSTM
_BOUNDARIES = 2  # BEGIN and END, around each form
_MASKED_CHARACTERS = 0.01  # how often training hides a character, to teach the decoder to copy


class _State(NamedTuple):
    """One row for each word that is being spelled."""

    hidden: Tensor
    cell: Tensor
    constant: Tensor
    """The gates' input from o^w, e^w and the tag features, which is the same at every step."""
    memory: Tensor
    """The encoded characters of the form, which attention reads."""
    is_padding: Tensor


class Decoder(nn.Module):
    """Generates a lemma character by character, from a vector of width `inputs` for each word."""

    def __init__(self, inputs: int, settings: Settings, vocabulary: Vocabulary) -> None:
        super().__init__()
        hidden = settings.hidden
        memory = 2 * settings.character_hidden
        symbols = CONTROLS + len(vocabulary.characters)
        self.characters = nn.Embedding(symbols, settings.character_size)
        self.attention = nn.Linear(hidden, memory, bias=False)
        # One LSTM, with its weights split by input so that the constant part is multiplied once.
        self.constant_gates = nn.Linear(inputs, _GATES * hidden)
        self.step_gates = nn.Linear(settings.character_size + memory + hidden, _GATES * hidden, bias=False)
        self.output = nn.Linear(hidden, symbols)
        self.dropout = Dropout(settings.dropout)

    def loss(self, word_vectors: Tensor, encoded: Encoded, batch: Batch) -> Tensor:
        """The batch's cross-entropy under teacher forcing. The longest lemmas come first, so that each step can drop
        the words that have ended."""
        assert batch.lemmas is not None
        lengths, order = (batch.lemmas != IGNORED).sum(1).sort(descending=True, stable=True)
        steps = max(int(lengths[0]), 1)
        active = [max(int((lengths > step).sum()), 1) for step in range(steps)]
        targets = batch.lemmas[order, :steps].T.to(word_vectors.device)
        # The input at each step is the target of the step before, and BEGIN at the first.
        previous = self.characters(functional.pad(targets[:-1].clamp(min=0), (0, 0, 1, 0), value=BEGIN))
        state = _State(
            *(rows_of(part, order.to(word_vectors.device)) for part in self._start(word_vectors, encoded, batch))
        )
        outputs = []
        for characters, count in zip(self.dropout(previous), active, strict=True):
            if 2 * count <= len(state.hidden):  # slicing has its cost, so wait until it halves the work
                state = _State(*(part[:count] for part in state))
            state = self._step(characters[: len(state.hidden)], state)
            outputs.append(state.hidden)
        wanted = torch.cat([target[: len(output)] for target, output in zip(targets, outputs, strict=True)])
        logits = self.output(self.dropout(torch.cat(outputs))).float()
        total = functional.cross_entropy(logits, wanted, ignore_index=IGNORED, reduction="sum")
        # The mean over characters counts once for each word, as the other losses do.
        return total * len(word_vectors) / max(int(lengths.sum()), 1)

    def predict(self, word_vectors: Tensor, encoded: Encoded, batch: Batch) -> Tensor:
        """Greedy decoding: a row of character codes for each word, filled up with END."""
        state = self._start(word_vectors, encoded, batch)
        limits = (~state.is_padding).sum(1) - _BOUNDARIES + EXTRA_LENGTH
        decoded = batch.type_of.new_full((len(word_vectors), LONGEST_WORD + EXTRA_LENGTH), END)
        active = torch.arange(len(word_vectors), device=word_vectors.device)
        previous = torch.full_like(active, BEGIN)
        for step in range(decoded.shape[1]):
            state = self._step(self.characters(previous), state)
            previous = decoded[active, step] = self.output(state.hidden).argmax(1)
            is_unfinished = (previous != END) & (limits[active] > step + 1)
            if not is_unfinished.all():
                active = active[is_unfinished]
                previous = previous[is_unfinished]
                state = _State(*(part[is_unfinished] for part in state))
            if not len(active):
                break
        return decoded

    def _start(self, word_vectors: Tensor, encoded: Encoded, batch: Batch) -> _State:
        assert encoded.characters is not None
        positions, is_real = batch.spellings.rows
        memory = rows_of(encoded.characters, positions[batch.type_of])
        return _State(
            hidden=encoded.outputs,
            cell=encoded.outputs,
            constant=self.constant_gates(word_vectors),
            memory=memory,
            is_padding=~is_real[batch.type_of],
        )

    def _step(self, character: Tensor, state: _State) -> _State:
        """One step of the LSTM, with Luong's multiplicative attention."""
        scores = torch.bmm(state.memory, self.attention(state.hidden)[:, :, None]).squeeze(2)
        weights = scores.masked_fill(state.is_padding, -torch.inf).softmax(1)
        attended = torch.bmm(weights[:, None], state.memory).squeeze(1)
        gates = state.constant + self.step_gates(torch.cat([character, attended, state.hidden], 1))
        input_gate, forget_gate, output_gate, candidate = gates.chunk(_GATES, 1)
        cell = forget_gate.sigmoid() * state.cell + input_gate.sigmoid() * candidate.tanh()
        return state._replace(hidden=output_gate.sigmoid() * cell.tanh(), cell=cell)


def mask_characters(batch: Batch, symbols: int) -> None:
    """Make a few characters unknown, in the batch's forms and lemmas alike."""
    assert batch.lemmas is not None
    masked = torch.arange(CONTROLS, symbols)[torch.rand(symbols - CONTROLS) < _MASKED_CHARACTERS]
    batch.lemmas.masked_fill_(torch.isin(batch.lemmas, masked), UNKNOWN)
    batch.characters.masked_fill_(torch.isin(batch.characters, masked.to(batch.characters.device)), UNKNOWN)


def lemma_from_symbols(symbols: Sequence[int], form: str, characters: str, codes: Mapping[str, int]) -> str:
    """The decoder's output as text. Unknown symbols take the form's unseen characters in order; where
    that does not come out even, or nothing is left, the lemma is the form."""
    unseen = [character for character in form if character not in codes]
    if len(form) > LONGEST_WORD or list(symbols).count(UNKNOWN) != len(unseen):
        return form
    copied = iter(unseen)
    wanted = (symbol for symbol in symbols if symbol not in (BEGIN, END))
    lemma = "".join(next(copied) if symbol == UNKNOWN else characters[symbol - CONTROLS] for symbol in wanted)
    return lemma.strip() or form
