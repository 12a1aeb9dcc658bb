"""Reports read a run's folder. Only they draw."""

from evalkit.artifacts.run import Run
from evalkit.reports.blocks import Figure, Section, Table
from evalkit.reports.comparison import comparisons_of
from evalkit.reports.latex import as_latex
from evalkit.support.digests import digest
from evalkit.support.output import Output, OutputFolder
from evalkit.support.spreadsheets import as_csv

_MAIN_FILES = ("results.csv", "report.html", "report.pdf")
_SUBFOLDERS = ("tables/", "figures/")
FILES = (*_MAIN_FILES, *_SUBFOLDERS)


def draw(run: Run, output: Output, *, again: bool = False) -> None:
    """Write the report, its tables and its figures, unless they are there already."""
    folder = OutputFolder(run.folder, output)
    version = digest([run.manifest.model_dump(mode="json"), str(run.folder)])
    if not again and all(folder.has(name, version) for name in _MAIN_FILES):
        return
    from evalkit.reports.documents import as_html, as_pdf  # a repeated run does without matplotlib

    folder.claim(_MAIN_FILES)
    sections, files = sections_of(run), {}
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Table):
            files[f"tables/{block.name}.csv"] = as_csv(block.frame)
            files[f"tables/{block.name}.tex"] = as_latex(block)
        elif isinstance(block, Figure):
            files[f"figures/{block.name}.svg"] = block.svg
    folder.claim(files)
    folder.prune(*_SUBFOLDERS, keep=files)
    for name, content in files.items():
        folder.write(name, content)
    folder.write("results.csv", as_csv(run.results), version)
    folder.write("report.html", as_html(run.manifest.title, sections), version)
    folder.write("report.pdf", as_pdf(run.manifest.title, sections), version)


def sections_of(run: Run) -> list[Section]:
    from evalkit.reports.sections import accuracy, answer, confidence, confusions, data, errors, gold, studies, votes

    outline = {
        "The answer": answer.answer,
        "Corpora": data.corpora,
        "Accuracy": accuracy.accuracy,
        "Features and combinations": accuracy.morphology,
        "Resources": studies.resources,
        "Sweeps": studies.sweeps,
        "What auto tried": studies.choices,
        "Confidence": confidence.confidence,
        "Costs": data.costs,
        "Slices": accuracy.slices,
        "Confusions": confusions.confusions,
        "Convention or error": gold.conventions,
        "Suspect gold": gold.suspect_gold,
        "Votes": votes.votes,
        "Errors in their sentences": errors.errors,
        "Signature": data.signature,
    }
    comparisons = comparisons_of(run)
    sections = [Section(write.__name__, title, list(write(run, comparisons))) for title, write in outline.items()]
    return [section for section in sections if section.blocks]
