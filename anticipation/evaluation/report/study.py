"""The page of a folder of runs."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from anticipation.evaluation import wording
from anticipation.evaluation.pooling import Configuration
from anticipation.evaluation.report import cells
from anticipation.evaluation.report.page import Block, Cell, Remark, Section, Table, write_page
from anticipation.evaluation.wording import counted, percent

TITLE = "Runs in"
RAW = "baseline"
_PAPER_TABLES = {
    RAW: "Raw features (Rotondo et al., Tables 4 and 5)",
    "siamese_mlp": "Siamese MLP (Rotondo et al., Table 6)",
    "siamese_cnn": "Siamese 1D CNN (Rotondo et al., Table 7)",
}
# The groups of settings that decide what a probe on raw features is given.
_INPUT_SETTINGS = ("data", "task", "split", "backbone", "pyramid")

Study = Sequence[Configuration]


def write_study_page(path: Path, studies: Sequence[Study], problems: Mapping[Path, str]) -> None:
    """Write each study's headlines and grids, after the runs that are left out and why."""
    sections = []
    if problems:
        rows = [(folder.as_posix(), reason) for folder, reason in problems.items()]
        remark = Remark(f"The tables below leave out {counted(len(rows), 'run')}.")
        sections.append(Section("Runs left out", [remark, Table([], rows, style="words")]))
    for study in studies:
        sections.append(_headlines(study, study_title(study, studies)))
        sections += _grids(study)
    configurations = [configuration for study in studies for configuration in study]
    runs = sum(len(configuration.runs) for configuration in configurations)
    subtitle = f"{counted(len(configurations), 'configuration')} from {counted(runs, 'run')}"
    write_page(path, f"{TITLE} {path.resolve().parent.name}", subtitle, sections)


def study_title(study: Study, studies: Sequence[Study]) -> str:
    """The data and the question, with the start of the data's id where two data sets share a name."""
    setup = study[0].setup
    ids = {other[0].setup["data_id"] for other in studies if other[0].setup["data"] == setup["data"]}
    data = setup["data"] + (f" ({setup['data_id'][:8]})" if len(ids) > 1 else "")
    return f"{data}: {wording.question(setup)}; split: {setup['split']}"


def study_remarks(study: Study) -> list[str]:
    """What a reader must know before comparing a study's rows."""
    said = list(dict.fromkeys(caveat for c in study for caveat in wording.caveats(c.metrics, c.setup)))
    tests = [c.metrics["baselines"].get("elapsed_time", {}).get("model_gain", {}) for c in study]
    behind = sum(any(wording.behind(gain) for gain in gains.values()) for gains in tests)
    if behind:
        verb = "does" if behind == 1 else "do"
        share = f"{behind} of {len(study)} configurations" if len(study) > 1 else "The model"
        said.append(f"{share} {verb} not beat the elapsed-time baseline. {wording.ELAPSED_TIME}")
    if len({configuration.examples for configuration in study}) > 1:
        said.append("The rows are scored on different examples, so compare them with care.")
    return said


def study_headline(study: Study) -> tuple[str, str]:
    """The key and the name of the score to lead with: top-1 accuracy unless all rows agree on another."""
    (key, top_k), *others = {(c.metrics["headline"], c.metrics["top_k"]) for c in study}
    key = "accuracy" if others else key
    return key, wording.score_name(key, top_k)


def by_modalities(study: Study) -> dict[str, list[Configuration]]:
    """A study's configurations under the names of their streams."""
    groups: dict[str, list[Configuration]] = {}
    for configuration in study:
        groups.setdefault(wording.modalities(configuration.setup), []).append(configuration)
    return groups


def _headlines(study: Study, title: str) -> Section:
    key, name = study_headline(study)
    other = "balanced_accuracy" if key == "accuracy" else "accuracy"
    # Backwards, so that a phone shows the hardest baseline before the commonest class.
    baselines = list(dict.fromkeys(baseline for c in study for baseline in c.metrics["baselines"]))[::-1]
    rows: list[list[str | Cell]] = []
    for modalities, members in by_modalities(study).items():
        rows.append([modalities])
        rows += [
            [
                Cell(c.setup["experiment"], c.description, link=_link(c.runs[0].folder)),
                cells.interval_cell(c.metrics, key, strong=True),
                *(_gain(c, baseline, key) for baseline in baselines),
                percent(c.metrics[other]),
                Cell(f"{c.metrics['examples']:,}", _repeats(c)),
            ]
            for c in members
        ]
    header = ["", name, *map(wording.baseline_name, baselines), wording.score_name(other, 1), "Examples"]
    spans = [("", 1), ("", 1), ("Model's gain in points over", len(baselines)), ("", 2)] if baselines else []
    notes = dict.fromkeys(wording.method_note(c.metrics) for c in study)
    note = "Each row is the predictor that was configured, or chosen on training data alone. " + " ".join(notes)
    if baselines:
        note += " Under each gain is the baseline's own score; a gain is coloured at p < 0.05."
    if len(study) > 1:
        note += " Nothing is corrected for the number of rows, so the best row is partly luck."
    runs: list[list[str | Cell]] = [
        [
            Cell(run.folder.as_posix(), link=_link(run.folder)),
            f"{c.setup['experiment']}; {wording.modalities(c.setup)}; {c.description}; seed {run.setup['seed']}",
        ]
        for c in study
        for run in c.runs
    ]
    listing = Table([], runs, "Every run's own page", style="words", folded=True)
    return Section(title, [*map(Remark, study_remarks(study)), Table(header, rows, spans=spans), note, listing])


def _repeats(configuration: Configuration) -> str:
    runs, seeds = len(configuration.runs), configuration.seeds
    parts = [counted(seeds, "seed") if seeds > 1 else "", f"{runs} runs pooled" if runs > seeds else ""]
    return ", ".join(filter(None, parts))


def _gain(configuration: Configuration, baseline: str, key: str) -> Cell:
    scores = configuration.metrics["baselines"].get(baseline)
    if scores is None:
        return Cell(wording.ABSENT)
    gain = scores["model_gain"][key]
    detail = f"{percent(scores[key])}, {wording.p_value(gain['p_value'])}"
    return Cell(wording.points(gain["difference"]), detail, wording.verdict(gain))


def _link(folder: Path) -> str:
    return quote((folder / "report.html").as_posix())


def _grids(study: Study) -> Iterator[Section]:
    present = dict.fromkeys(c.setup["experiment"] for c in study if c.metrics["grid"])
    for experiment in [name for name in {**_PAPER_TABLES, **present} if name in present]:
        members = [c for c in study if c.setup["experiment"] == experiment and c.metrics["grid"]]
        note = cells.DESCRIPTIVE
        if any(_raw_partner(member, study) for member in members):
            note += " Under each figure is the gain in points over the same probe on raw features."
        questions = dict.fromkeys(question for member in members for question in member.metrics["grid"])
        blocks: list[Block] = [note, *(_grid(members, question, study) for question in questions)]
        yield Section(f"{study[0].setup['data']}: {_PAPER_TABLES.get(experiment, experiment)}", blocks)


def _grid(members: Study, question: str, study: Study) -> Table:
    members = [member for member in members if question in member.metrics["grid"]]
    probes, header, spans = cells.probe_columns(probe for c in members for probe in c.metrics["grid"][question])
    rows: list[list[str | Cell]] = []
    for member in members:
        ours, partner = member.metrics["grid"][question], _raw_partner(member, study)
        raw = partner.metrics["grid"].get(question, {}) if partner else {}
        features = f"{member.setup['features']:,} features" if member.setup["features"] else ""
        row: list[str | Cell] = [
            Cell(wording.modalities(member.setup), "; ".join(filter(None, [features, member.variant])))
        ]
        for probe in probes:
            if probe not in ours:
                row.append(wording.ABSENT)
                continue
            accuracy = ours[probe]["accuracy"]
            gain = wording.points(accuracy - raw[probe]["accuracy"]) if probe in raw else ""
            row.append(cells.grid_cell(accuracy, gain))
        # Runs that differ only in their configured probe have the same grid.
        if row not in rows:
            rows.append(row)
    return Table(["Top-1 accuracy, %", *header], rows, cells.QUESTIONS.get(question, question), spans, "matrix")


def _raw_partner(configuration: Configuration, study: Study) -> Configuration | None:
    """The raw-feature runs that were given the same input and scored on the same examples."""
    if configuration.setup["experiment"] == RAW:
        return None
    raw = (c for c in study if c.setup["experiment"] == RAW and c.metrics["grid"])
    return next((c for c in raw if _input(c) == _input(configuration)), None)


def _input(configuration: Configuration) -> tuple[object, ...]:
    settings = {k: v for k, v in configuration.setup["settings"].items() if k.split(".")[0] in _INPUT_SETTINGS}
    return sorted(configuration.setup["modalities"]), settings, configuration.examples
