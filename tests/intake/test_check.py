import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from anticipation.core import Interval, Recording, Stream
from anticipation.data import blocks
from anticipation.data.examples import Task
from anticipation.data.manifest import survey_manifest
from anticipation.intake import drawing
from anticipation.intake.audit import audit
from anticipation.intake.overview import terminal_lines
from anticipation.intake.profiles import profile
from tests.corpus import write_corpus, write_table


def signal(path, times, z=1.0, header="time,x,y,z"):
    noise = np.random.default_rng(0).normal([0, 0, z], 0.01 * z, (len(times), 3))
    write_table(path, header, np.column_stack([times, noise]).round(4).tolist())
    return Stream("sensor", path)


def checked(root, manifest, **options):
    (root / "recordings.csv").write_text(manifest)
    return audit("study", survey_manifest(root), [Task("onset", lead=1)], **options)


def test_a_sound_data_set_passes_without_torch_and_gets_a_page(corpus, tmp_path):
    script = (
        "import sys; from anticipation.__main__ import run; run('check', sys.argv[1:]); print('torch' in sys.modules)"
    )
    arguments = [f"data.root={corpus}", "timelines=1", "task.min_examples=2"]
    run = subprocess.run([sys.executable, "-X", "utf8", "-c", script, *arguments], cwd=tmp_path, capture_output=True)
    said = run.stdout.decode()
    assert (run.returncode, said.split()[-1]) == (0, "False"), run.stderr
    assert "task=transition: 36 examples in 4 folds (split: subject)." in said
    assert "0 errors and 0 warnings" in said
    assert "task.min_examples=2 task=onset" in said
    [page] = tmp_path.glob("outputs/*")
    assert page.read_text("utf-8").count("data:image/png") == 2


def test_every_problem_is_listed_at_once(cli, tmp_path, capsys):
    manifest = write_corpus(tmp_path, people=5, episodes=3)
    (tmp_path / "pulse0.csv").unlink()
    with (tmp_path / "wrist1.csv").open("a") as file:
        file.write("21.5,0,oops,1\n")
    with (tmp_path / "labels2.csv").open("a") as file:
        file.write("9,8,<b>cook</b>\n")
    signal(tmp_path / "wrist3.csv", np.arange(0, 21, 0.1), z=9.81)
    np.savez(tmp_path / "pose4.npz", time=[0, 21], values=np.zeros((2, 7)))
    write_table(tmp_path / "pulse4.csv", "time,bpm", [(3600, 70), (3601, 71)])
    page = tmp_path / "page.html"
    assert "7 errors" in cli("check", f"data.root={manifest}", f"output={page}", "timelines=0")
    said = capsys.readouterr().out
    for problem in (
        "pulse0.csv does not exist",
        "wrist1.csv, line 1052: 'oops' is not a number",
        "labels2.csv, line 5: '<b>cook</b>' ends 1 s before it starts",
        "in wrist3.csv, so their units differ",
        "pose4.npz has 7 features a row",
        "They start about 1 h apart",
    ):
        assert problem in said
    assert "&lt;b&gt;cook" in page.read_text("utf-8")


def test_warnings_pass_and_only_an_earlier_page_is_replaced(cli, tmp_path, capsys):
    (tmp_path / "recordings.csv").write_text("recording,labels\nmon,l.csv\n")
    (tmp_path / "l.csv").write_text("start,end,activity\n0,1,a\n3,2,b\n5,4,b\n")
    arguments = f"data.root={tmp_path}", "timelines=0", "data.skip_bad_labels=true"
    (tmp_path / "page.html").write_text("<title>Check of an earlier day</title>")
    assert cli("check", *arguments, f"output={tmp_path / 'page.html'}") is None
    assert "earlier day" not in (tmp_path / "page.html").read_text("utf-8")
    said = capsys.readouterr().out
    assert "Warning: Bad label rows, which are skipped (2)" in said
    assert "task=recognition would be refused. It needs a video" in said
    assert "Choose another output=" in cli("check", *arguments, f"output={tmp_path / 'l.csv'}")
    assert (tmp_path / "l.csv").read_text().startswith("start")


@pytest.mark.parametrize("block_bytes", [700, 1 << 20])
def test_a_profile_gives_span_rate_and_gaps_however_the_file_is_cut(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    rows = [(tick / 10, "" if 200 <= tick < 220 else tick) for tick in range(20, 301) if not 50 <= tick < 100]
    write_table(tmp_path / "a.csv", "time,light (lux)", rows)
    labels = [Interval(4, 6, "across"), Interval(6, 9, "within")]
    found = profile("light", Stream("sensor", tmp_path / "a.csv"), labels)
    assert (found.first, found.last, found.unit, found.extremes.tolist()) == (2, 30, "lux", [[20], [300]])
    assert (found.rate, found.gaps.seconds, *found.gaps.longest) == pytest.approx((10, 7, 5.1, 4.9))
    assert (found.gaps.count, found.gaps.swallowed) == (2, labels[1:])


def test_doubtful_labels_and_values_are_warnings_and_labels_that_miss_are_an_error(tmp_path):
    signal(tmp_path / "a.csv", np.arange(0, 30, 0.1), z=9.81, header="time,x (g),y (g),z (g)")
    spans = [*((start, start + 1, "walking") for start in (2, 4, 6)), (28, 35, "walkng"), (40, 41, "sit")]
    write_table(tmp_path / "l.csv", "start,end,activity", spans)
    found = checked(tmp_path, "recording,labels,labels_offset,acceleration\nmon,l.csv,,a.csv\ntue,l.csv,500,a.csv\n")
    [error] = [finding.text for finding in found.findings if finding.error]
    assert "tue: none of the labels (502 to 541 s)" in error
    assert "add -502.0 to labels_offset" in error
    said = "\n".join(finding.text for finding in found.findings)
    for warning in ("2 of 5 labels outside acceleration (0 to 29.9 s), 1 wholly", "rests at 9.8", "'walkng' (2)"):
        assert warning in said
    assert "a.csv serves mon, tue" in said


def test_folds_that_train_would_refuse_are_an_error(tmp_path):
    manifest = write_corpus(tmp_path, people=3, episodes=3).read_text().replace(",p1,", ",,")
    assert ["has no subject" in each.text for each in checked(tmp_path, manifest).findings if each.error] == [True]
    assert not any(each.error for each in checked(tmp_path, manifest, split="recording").findings)


def test_many_recordings_stay_readable_and_no_bad_file_goes_unnamed(tmp_path):
    for number in range(60):
        (tmp_path / f"{number}.csv").write_text("time,x,y,z\n0,1,2,3\n1,2,3,4\n1,3,4,5\n" if number % 2 else "x\n1\n")
    found = checked(tmp_path, "recording,acceleration\n" + "".join(f"r{n},{n}.csv\n" for n in range(60)))
    lines = list(terminal_lines(found, []))
    assert len(lines) < 20
    assert all(str(tmp_path / f"{number}.csv") in lines[-1] for number in range(0, 60, 2))


def test_a_drawing_keeps_peaks_and_leaves_gaps_open_in_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 15)
    monkeypatch.setattr(drawing, "_draw", lambda view, *rest: view.lines["light"])
    rows = (f"{tick},{9 if tick == 1234 else 1}\n" for tick in range(400_000) if not 100_000 < tick < 200_000)
    (tmp_path / "a.csv").write_text("time,lux\n" + "".join(rows))
    stream = Stream("sensor", tmp_path / "a.csv", offset=5)
    profile("light", stream, [])
    tracemalloc.start()
    profiles = {"light": profile("light", stream, [])}
    whole, close = drawing.timelines(Recording("mon", {"light": stream}), profiles, {}, at=1240, window=40)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300_000 * 8
    times, values = whole.blocks[0]
    [gap] = np.flatnonzero(np.isnan(times[::2])) * 2
    assert (times[gap - 1], times[gap + 2], np.nanmax(values)) == (100_005, 200_005, 9)
    times, values = close.blocks[0]
    assert times[values.argmax()] == 1239


def test_the_diarys_impossible_rows_are_listed_together(real_data, tmp_path):
    found = checked(tmp_path, f"recording,labels\nA,{real_data / 'exports/diary/OrdonezA_ADLs.txt'}\n")
    assert ["before it starts" in finding.text for finding in found.findings if finding.error] == [True] * 3
