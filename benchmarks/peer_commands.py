"""UDPipe 1 and spaCy as commands that give running text its POS tags and lemmas, for `commands.py`.

    python benchmarks/peer_commands.py udpipe|spacy train|tag MODEL FILE

Both are trained only briefly, since only their speed of tagging is measured.
"""

import sys
from pathlib import Path


def udpipe_train(model: str, conllu: str) -> None:
    from ufal import udpipe

    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(conllu)
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)
    tokenizer, tagger = "epochs=1", "iterations=2;use_xpostag=0;provide_xpostag=0;use_feats=0;provide_feats=0"
    trained = udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), tokenizer, tagger, "none")
    Path(model).write_bytes(trained)


def udpipe_tag(model: str, text: str) -> None:
    from ufal import udpipe

    loaded = udpipe.Model.load(model)
    print(udpipe.Pipeline(loaded, "tokenize", udpipe.Pipeline.DEFAULT, udpipe.Pipeline.NONE, "conllu").process(text))


def spacy_train(model: str, conllu: str) -> None:
    """The pipeline that spaCy recommends for efficiency on a CPU, with one encoder for both layers."""
    import spacy
    from spacy.cli.init_config import init_config
    from spacy.tokens import Doc
    from spacy.training import Example

    config = init_config(lang="la", pipeline=["tagger", "trainable_lemmatizer"], optimize="efficiency")
    nlp, examples = spacy.util.load_model_from_config(config, auto_fill=True), []
    for sentence in conllu.strip().split("\n\n"):
        rows = [line.split("\t") for line in sentence.splitlines()]
        forms, lemmas, tags = map(list, zip(*(row[1:4] for row in rows if row[0].isdecimal()), strict=True))
        examples.append(Example(Doc(nlp.vocab, forms), Doc(nlp.vocab, forms, lemmas=lemmas, tags=tags)))
    nlp.initialize(lambda: examples)
    for batch in spacy.util.minibatch(examples, 32):
        nlp.update(batch)
    nlp.add_pipe("sentencizer")
    nlp.to_disk(model)


def spacy_tag(model: str, text: str) -> None:
    import spacy

    for paragraph in spacy.load(model).pipe(text.split("\n\n"), batch_size=32):
        for sentence in paragraph.sents:
            print("".join(f"{word.text}\t{word.lemma_}\t{word.tag_}\n" for word in sentence))


if __name__ == "__main__":
    peer, action, model, file = sys.argv[1:]
    globals()[f"{peer}_{action}"](model, Path(file).read_text("utf-8"))
