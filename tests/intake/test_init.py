import csv
import shutil

import numpy as np
import pytest

from anticipation.core import InputError
from anticipation.data.manifest import read_manifest
from anticipation.intake.draft import account, draft_manifest, write_draft


def samples(header, cells):
    return header + "\n" + "".join(f"{row / 10},{cells}\n" for row in range(8))


CONTENT = {
    "A": samples("time,x,y,z", "0,0,1"),
    "H": samples("time,bpm", "70"),
    "B": samples("time,ax,ay,az,hr", "0,0,1,70"),
    "O": samples("time,lux", "3"),
    "L": "start,end,activity\n0,0.5,walk\n",
    "S": "recording,start,end,activity\nMon-01,0,1,walk\nTue-02,0,1,sit\n",
    "V": "",
    "N": "Recorded in 2026, in room 12.\n",
}


def fill(root, files):
    """Each file is written as its sort, a colon and its path."""
    for entry in files.split():
        sort, _, name = entry.partition(":")
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if sort == "F":
            np.savez(root / name, time=[0.0], values=[[1.0, 2.0]])
        else:
            (root / name).write_text(CONTENT[sort], encoding="utf-8")
    return root


def drafted(root, files):
    """The rows, without their empty cells."""
    write_draft(root / "recordings.csv", draft_manifest(fill(root, files)))
    with (root / "recordings.csv").open(encoding="utf-8-sig") as file:
        return [" ".join(f"{key}={cell}" for key, cell in row.items() if cell) for row in csv.DictReader(file)]


LAYOUTS = {
    "a folder per session": (
        "A:mon/a1.csv L:mon/notes.csv V:mon/GOPR0007.MP4 A:tue/b2.csv L:tue/coded.csv V:tue/GOPR0012.MP4",
        "recording=mon labels=mon/notes.csv acceleration=mon/a1.csv video=mon/GOPR0007.MP4",
        "recording=tue labels=tue/coded.csv acceleration=tue/b2.csv video=tue/GOPR0012.MP4",
    ),
    "sessions with nothing in common": (
        "A:mon/acc.csv L:mon/labels.csv H:tue/hr.csv V:tue/video.mp4",
        "recording=mon labels=mon/labels.csv acceleration=mon/acc.csv",
        "recording=tue heart_rate=tue/hr.csv video=tue/video.mp4",
    ),
    "people, sessions and devices": (
        "A:anna/mon/e4/ACC.csv L:anna/mon/l.csv A:anna/tue/e4/ACC.csv L:anna/tue/l.csv A:bo/mon/e4/ACC.csv",
        "recording=anna_mon subject=anna labels=anna/mon/l.csv acceleration=anna/mon/e4/ACC.csv",
        "recording=anna_tue subject=anna labels=anna/tue/l.csv acceleration=anna/tue/e4/ACC.csv",
        "recording=bo_mon subject=bo acceleration=bo/mon/e4/ACC.csv",
    ),
    "a folder per modality": (
        "A:shimmer/s1.csv A:shimmer/s10.csv L:coded/s01.csv L:coded/s10.csv F:pose/s1.npz F:pose/s10.npz",
        "recording=s01 labels=coded/s01.csv pose=pose/s1.npz acceleration=shimmer/s1.csv",
        "recording=s10 labels=coded/s10.csv pose=pose/s10.npz acceleration=shimmer/s10.csv",
    ),
    "a shared stem": (
        "V:P1_a.mp4 A:P1_a.csv L:P1_a_labels.csv O:P1_a-light.csv V:P2_a.mp4 H:P2_aHeartRate.csv O:P2_a-light.csv",
        "recording=P1_a subject=P1 labels=P1_a_labels.csv light=P1_a-light.csv acceleration=P1_a.csv video=P1_a.mp4",
        "recording=P2_a subject=P2 light=P2_a-light.csv video=P2_a.mp4 heart_rate=P2_aHeartRate.csv",
    ),
    "one session": (
        "A:Accelerometer.csv A:Gyroscope.csv A:TotalAcceleration.csv V:IMG_0042.MOV L:what_I_did.csv",
        "recording=study labels=what_I_did.csv acceleration=Accelerometer.csv gyroscope=Gyroscope.csv "
        "video=IMG_0042.MOV total_acceleration=TotalAcceleration.csv",
    ),
    "two of a kind": (
        "A:1/ankle.csv A:1/wrist.csv L:1/labels.csv A:2/wrist.csv L:2/labels.csv",
        "recording=1 labels=1/labels.csv ankle_acceleration=1/ankle.csv acceleration=1/wrist.csv",
        "recording=2 labels=2/labels.csv acceleration=2/wrist.csv",
    ),
    "one label file for all": (
        "S:labels.csv B:mon_1.csv B:tue_2.csv",
        "recording=Mon-01 labels=labels.csv acceleration=mon_1.csv heart_rate=mon_1.csv",
        "recording=Tue-02 labels=labels.csv acceleration=tue_2.csv heart_rate=tue_2.csv",
    ),
    "one label file, and a folder per modality": (
        "S:labels.csv A:acc/mon-01.csv A:acc/tue-02.csv H:heart_rate/mon-01.csv H:heart_rate/tue-02.csv",
        "recording=Mon-01 labels=labels.csv acceleration=acc/mon-01.csv heart_rate=heart_rate/mon-01.csv",
        "recording=Tue-02 labels=labels.csv acceleration=acc/tue-02.csv heart_rate=heart_rate/tue-02.csv",
    ),
    "labels alone": ("S:diary.csv", "recording=Mon-01 labels=diary.csv", "recording=Tue-02 labels=diary.csv"),
    "classes and splits are not people": (
        "A:train/fall-01.csv A:train/adl-01.csv A:test/adl-02.csv",
        "recording=test_adl-02 acceleration=test/adl-02.csv",
        "recording=train_adl-01 acceleration=train/adl-01.csv",
        "recording=train_fall-01 acceleration=train/fall-01.csv",
    ),
    "names that a spreadsheet would evaluate": (
        "A:=1+1.csv A:@Ordóñez.csv",
        "recording=1+1 acceleration=./=1+1.csv",
        "recording=Ordóñez acceleration=./@Ordóñez.csv",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_ordinary_layouts_give_a_manifest_that_reads(tmp_path, layout):
    files, *rows = LAYOUTS[layout]
    assert [set(row.split()) for row in drafted(tmp_path / "study", files)] == [set(row.split()) for row in rows]
    assert len(read_manifest(tmp_path / "study")) == len(rows)


def test_it_says_what_it_left_out_and_what_is_left_to_do(tmp_path):
    frames = " ".join(f"V:frames/{number}.jpg" for number in range(12))
    fill(tmp_path, f"A:acc.csv L:labels.csv L:labels2.csv N:README.txt V:photo.png V:.DS_Store {frames}")
    draft = draft_manifest(tmp_path)
    assert {path.name for path in draft.left_out} == {"labels2.csv", "README.txt", "photo.png"}
    assert [row.files["video"].name for row in draft.rows] == ["frames"]
    said = "\n".join(account(draft))
    assert "photo.png: is of no known type" in said
    assert "Fill in video_rate" in said


def test_init_never_overwrites_and_names_the_next_command(cli, tmp_path, capsys):
    root = fill(tmp_path / "Ordóñez (1)", "A:acc.csv L:labels.csv")
    assert cli("init", root) is None
    assert "Next: python -m anticipation.check 'data.root=" in capsys.readouterr().out
    (root / "recordings.csv").write_text("mine")
    assert "is left as it is" in cli("init", f"root={root}")
    assert (root / "recordings.csv").read_text() == "mine"
    assert cli("init", root, f"output={tmp_path / 'elsewhere/m.csv'}") is None
    [recording] = read_manifest(tmp_path / "elsewhere/m.csv")
    assert recording.streams["acceleration"].path.samefile(root / "acc.csv")


def test_a_folder_of_nothing_useful_is_refused_with_the_reasons(tmp_path):
    with pytest.raises(InputError, match=r"holds no video.*\n  export.zip: is an archive"):
        draft_manifest(fill(tmp_path, "V:export.zip"))


def test_real_exports_are_recognised(real_data, tmp_path):
    shutil.copytree(real_data / "exports", tmp_path / "exports", copy_function=shutil.copyfile)
    draft = draft_manifest(tmp_path / "exports")
    assert not draft.left_out
    assert {row.name: list(row.files) for row in draft.rows} == {
        **{name: ["acceleration"] for name in ("actigraph", "phyphox", "physics_toolbox")},
        **{name: ["labels"] for name in ("boris", "diary", "elan")},
        "empatica_e4": ["acceleration", "heart_rate"],
        "garmin_fit": ["heart_rate"],
    }
