import zipfile
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from anticipation.core import InputError, Interval, join
from anticipation.data.examples import Task, make_examples
from anticipation.data.hapt import read_hapt
from anticipation.data.sensors import read_sensor


@pytest.fixture
def archive(tmp_path):
    """The address and checksum of a made-up archive in UCI's layout, served on loopback, and its server."""
    with zipfile.ZipFile(tmp_path / "hapt.zip", "w") as content:
        content.writestr("activity_labels.txt", "1 WALKING   \r\n2 SITTING\r\n")
        content.writestr("RawData/labels.txt", "3 7 2 51 100\n3 7 1 1 50\n")
        content.writestr("RawData/acc_exp03_user07.txt", "0.9 0.1 0.2\n" * 100)
        content.writestr("RawData/gyro_exp03_user07.txt", "0 0 0\n")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield (
            f"http://127.0.0.1:{server.server_port}/hapt.zip",
            sha256((tmp_path / "hapt.zip").read_bytes()).hexdigest(),
        )
        server.shutdown()


def test_it_is_downloaded_once_and_read(tmp_path, archive):
    [recording] = read_hapt(None, tmp_path / "cache", *archive)
    assert (recording.id, recording.subject, recording.fold) == ("exp03", "07", "2")
    assert recording.intervals == (Interval(0, 1, "walking"), Interval(1, 2, "sitting"))
    samples = join(list(read_sensor("acceleration", recording.streams["acceleration"])))
    assert (samples.times[0], samples.times[-1]) == (0, 1.98)
    (tmp_path / "hapt.zip").unlink()
    assert read_hapt(None, tmp_path / "cache", *archive) == [recording]


def test_a_wrong_or_absent_archive_is_refused(tmp_path, archive):
    url, checksum = archive
    with pytest.raises(InputError, match="checksum is wrong"):
        read_hapt(None, tmp_path / "cache", url, "0" * 64)
    with pytest.raises(InputError, match=r"could not be downloaded.*data\.root"):
        read_hapt(None, tmp_path / "cache", url + "x", checksum)


def test_the_real_data_give_the_known_counts(real_data, tmp_path):
    recordings = read_hapt(real_data / "hapt", tmp_path, "", "")
    assert (len(recordings), len({recording.subject for recording in recordings})) == (61, 30)
    assert len(make_examples(recordings, Task("transition", min_examples=10))[0]) == 541
    assert len(make_examples(recordings, Task("onset", lead=1))[0]) == 1214
