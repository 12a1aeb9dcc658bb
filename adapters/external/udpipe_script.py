"""Trains or applies UDPipe, from the file `in` to the model or to the file `out`."""

import sys
from pathlib import Path


def main(action: str, model: str) -> None:
    """Apply the model at this path if `action` is `apply`, and else train it."""
    from ufal import udpipe

    text = Path("in").read_text("utf-8")
    error = udpipe.ProcessingError()
    if action == "apply":
        if (loaded := udpipe.Model.load(model)) is None:
            sys.exit(f"cannot load {model}")
        pipeline = udpipe.Pipeline(loaded, "conllu", udpipe.Pipeline.DEFAULT, udpipe.Pipeline.NONE, "conllu")
        Path("out").write_text(pipeline.process(text, error), "utf-8")
    else:
        reader = udpipe.InputFormat.newConlluInputFormat()
        sentences = udpipe.Sentences()
        sentence = udpipe.Sentence()
        reader.setText(text)
        while reader.nextSentence(sentence, error):
            sentences.append(sentence)
            sentence = udpipe.Sentence()
        trained = udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), "none", "", "none", error)
        Path(model).write_bytes(trained if isinstance(trained, bytes) else trained.encode("utf-8", "surrogateescape"))
    if error.occurred():
        sys.exit(error.message)


if __name__ == "__main__":
    main(*sys.argv[1:])
