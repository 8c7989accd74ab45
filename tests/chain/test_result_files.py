"""samples.csv, after a bad copy or a spreadsheet, and as the first release wrote it."""

import csv
import io
import json
import shutil

import pytest

from support import Results
from testbed import run


def saved(text, order=None, value=str, **dialect):
    header, *rows = csv.reader(io.StringIO(text))
    rows = [
        [*row[:-1], value(int(row[-1]))] for row in (sorted(rows, key=order) if order else rows)
    ]
    csv.writer(out := io.StringIO(), **dialect).writerows([header, *rows])
    return out.getvalue()


def report_after(quick, tmp_path, change, **run_options):
    folder = shutil.copytree(quick.folder, tmp_path / "copy")
    changed = change((folder / "samples.csv").read_text())
    (folder / "samples.csv").write_bytes(changed.encode() if isinstance(changed, str) else changed)
    return folder, run("pqiot", "report", folder, **run_options).stderr


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + saved(text),
        lambda text: saved(text, delimiter=";", quoting=csv.QUOTE_ALL),
        lambda text: saved(text, delimiter="\t", lineterminator="\r"),
        lambda text: saved(text, order=lambda row: int(row[-1])),
        lambda text: saved(text, value="{:.2f}".format),
        lambda text: text + ",,,,,,,,\n",
        lambda text: text.rstrip(),
    ],
)
def test_the_same_values_in_another_form_give_the_same_summary(quick, tmp_path, change):
    folder, _ = report_after(quick, tmp_path, change)
    lines = [
        sorted((each / "summary.csv").read_text().splitlines()) for each in (folder, quick.folder)
    ]
    assert lines[0] == lines[1]
    assert "has been edited" not in (folder / "report.html").read_text()


@pytest.mark.parametrize(
    "change, named",
    [
        (lambda text: text[:-2], "cut short"),
        (lambda text: text[:-40], "cut short"),
        (lambda text: "".join(text.splitlines(True)[:500]), "499 whole rows"),
        (lambda text: "", "cut short"),
        (lambda text: saved(text, value="{:.2E}".format), "scientific notation"),
        (lambda text: saved(text, value="{:,}".format), "has a comma"),
        (lambda text: text.encode("utf-16"), "UTF-16"),
        (lambda text: text.replace(",value", ",Wert", 1), 'no column "value"'),
    ],
)
def test_a_loss_is_refused_with_its_cause(quick, tmp_path, change, named):
    folder, stderr = report_after(quick, tmp_path, change, status=2)
    assert named in stderr and "samples.csv" in stderr
    assert (folder / "report.html").read_text() == quick.report()


def test_rows_that_were_removed_on_purpose_are_accepted_without_the_checksums(quick, tmp_path):
    copy = Results(shutil.copytree(quick.folder, tmp_path / "copy"))
    samples = copy.folder / "samples.csv"
    lines = samples.read_text().splitlines(keepends=True)
    samples.write_text("".join(line for line in lines if not line.startswith("handshake,")))
    assert 'remove "written"' in run("pqiot", "report", copy.folder, status=2).stderr

    del copy.run["written"]
    (copy.folder / "run.json").write_text(json.dumps(copy.run))
    run("pqiot", "report", copy.folder)
    kept = [row for row in quick.table("summary.csv") if row["suite"] != "handshake"]
    assert copy.table("summary.csv") == kept


@pytest.mark.parametrize("outcome", ["complete", "running"])
def test_swapped_names_are_noticed_also_in_a_run_that_was_killed(quick, tmp_path, outcome):
    copy = Results(shutil.copytree(quick.folder, tmp_path / "copy"))
    (copy.folder / "run.json").write_text(json.dumps(copy.run | {"outcome": outcome}))
    samples = copy.folder / "samples.csv"
    samples.write_text(samples.read_text().replace(",X25519,", ",P-256,", 1))
    assert "has been edited" in run("pqiot", "report", copy.folder).stderr
    assert "edited" in run("pqiot", "bench", "--out", copy.folder, "--resume", status=2).stderr
