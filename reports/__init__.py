"""Reports read a run's folder. Only they draw.

To add a section, write a module in `sections/` with a `TITLE` and a function `blocks(run, comparisons)` that yields
the blocks of `blocks.py`. Then add the module's name to `SECTIONS`.
"""

from importlib import import_module

from evalkit.artifacts.errors import error_frames
from evalkit.artifacts.run import Run
from evalkit.reports.blocks import Cards, Figure, Section, Table
from evalkit.reports.comparison import comparisons_of
from evalkit.support.digests import digest
from evalkit.support.output import Output, OutputFolder
from evalkit.support.spreadsheets import as_csv, for_excel, for_excel_in_pieces

# In the report's order. They are imported only to draw, since they bring in seaborn and scikit-learn.
SECTIONS = (
    "answer",
    "one_model",
    "mixes",
    "corpora",
    "accuracy",
    "morphology",
    "resources",
    "sweeps",
    "choices",
    "confidence",
    "costs",
    "slices",
    "tag_scores",
    "confusions",
    "conventions",
    "suspect_gold",
    "votes",
    "errors",
    "methods",
    "signature",
)

_MAIN_FILES = ("results.csv", "errors.csv", "report.html", "report.pdf")
_SUBFOLDERS = ("tables/", "figures/", "maps/")
_PAPER_FILES = ("main.tex", "methods.tex", "references.bib")
FILES = (*_MAIN_FILES, *_PAPER_FILES, *_SUBFOLDERS)


def draw(run: Run, output: Output, *, again: bool = False) -> None:
    """Write the report, its tables and its figures, unless they are there already."""
    folder = OutputFolder(run.folder, output)
    version = digest([run.manifest.model_dump(mode="json"), str(run.folder)])
    if not again and all(folder.has(name, version) for name in (*_MAIN_FILES, *_PAPER_FILES)):
        return
    from evalkit.reports.latex import latex_files
    from evalkit.reports.methods import methods_of
    from evalkit.reports.page import as_html
    from evalkit.reports.pdf import as_pdf  # a repeated run does without matplotlib

    folder.claim(_MAIN_FILES)
    sections = sections_of(run)
    files = _files_of_blocks(sections) | latex_files(run.manifest.title, sections, methods_of(run.manifest))
    folder.claim(files)
    folder.prune(*_SUBFOLDERS, keep=files)
    for name, content in files.items():
        folder.write(name, content, version)
    folder.write("results.csv", as_csv(run.results), version)
    folder.write("errors.csv", for_excel_in_pieces(error_frames(run)), version)
    folder.write("report.html", as_html(run.manifest.title, sections), version)
    # While a file is in use, the report does not count as done, so a repeated run draws it again.
    folder.write("report.pdf", as_pdf(run.manifest.title, sections), None if output.in_use else version)


def sections_of(run: Run) -> list[Section]:
    """The report's sections, without those that have nothing to show for this run."""
    comparisons = comparisons_of(run)
    sections = []
    for name in SECTIONS:
        module = import_module(f"evalkit.reports.sections.{name}")
        if blocks := list(module.blocks(run, comparisons)):
            sections.append(Section(name, module.TITLE, blocks))
    return sections


def _files_of_blocks(sections: list[Section]) -> dict[str, str | bytes]:
    """The content of each file under `tables/`, `figures/` and `maps/`, by its path. LaTeX is made apart."""
    from evalkit.reports.pdf import figure_as_pdf

    files: dict[str, str | bytes] = {}
    for section in sections:
        for block in section.blocks:
            if isinstance(block, Table):
                files[f"tables/{block.name}.csv"] = for_excel(block.frame)
            elif isinstance(block, Figure):
                files[f"figures/{block.name}.svg"] = block.svg
                files[f"figures/{block.name}.pdf"] = figure_as_pdf(block.svg)
            elif isinstance(block, Cards):
                files |= {name: content for card in block.cards for name, content in card.files.items()}
    return files
