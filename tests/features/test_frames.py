import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import platformdirs
import pytest
import timm
import torch
import torchvision
from omegaconf import OmegaConf
from torch import nn

from anticipation.core import InputError, Series, Stream, join, snap
from anticipation.data.video import read_frames, write_video
from anticipation.features import inference
from anticipation.features.backbones import Backbone
from anticipation.features.extractor import run_extractor, tick_times
from anticipation.features.frames import DEFAULT_BACKBONE, FrameEmbeddings, frame_embeddings, scale_frame
from anticipation.features.quantizing import PICTURES, dead_leaves
from anticipation.features.rounding import keeping_sums, round_convolutions

needs_openvino = pytest.mark.skipif(not find_spec("openvino"), reason="OpenVINO has no wheels for this platform")
EXTRACTOR = FrameEmbeddings("video", size=96, precision="float32")
TINY = "test_resnet.r160_in1k"
PRESETS = sorted((Path(__file__).parents[2] / "conf" / "backbone").glob("*.yaml"))


def pictures(count, height=120, width=200, seed=0):
    cells = np.random.default_rng(seed).integers(0, 256, (count, height // 20, width // 20, 3), dtype=np.uint8)
    return cells.repeat(20, axis=1).repeat(20, axis=2)


def rows_of(chunks, ticks, extractor=EXTRACTOR):
    return join([rows for rows, _ in run_extractor(extractor, chunks, ticks)])


def embedded(frames):
    return frame_embeddings(frames, size=96, precision="float32")


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache é")
    inference._build.cache_clear()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(platformdirs, "user_cache_path", lambda _: folder)
        patch.setattr(inference, "cuda_device", lambda: None)
        yield folder


@pytest.fixture
def tiny(tmp_path):
    """An extractor on a very small network, with seeded weights in a file."""
    torch.manual_seed(0)
    torch.save(timm.create_model(TINY).state_dict(), tmp_path / "tiny.pth")
    return FrameEmbeddings("video", TINY, weights=str(tmp_path / "tiny.pth"), size=64, precision="float32")


def tiny_rows(extractor):
    return extractor.extract(Series(np.zeros(1), pictures(1)), np.zeros(1), None)[0].values


def test_embeddings_are_those_of_timm_on_the_same_pixels():
    frames, network = pictures(4, 100, 100)[:, :96, :96], timm.create_model(DEFAULT_BACKBONE, True, num_classes=0)
    pixels = (frames / 255 - network.pretrained_cfg["mean"]) / network.pretrained_cfg["std"]
    expected = network.eval()(torch.tensor(pixels).float().permute(0, 3, 1, 2)).detach().numpy()
    assert embedded(frames).dtype == np.float32
    assert EXTRACTOR.width == 1280
    np.testing.assert_allclose(embedded(frames), expected, atol=1e-3)


def test_a_tick_gets_the_latest_frame_for_no_longer_than_the_hold():
    frames = Series(np.array([0.05, 0.1, 0.100001, 0.25, 3.0]), pictures(5))
    rows = rows_of([frames], tick_times(range(50), 10))
    assert rows.rate == 10
    np.testing.assert_array_equal(rows.times, tick_times([*range(1, 13), *range(30, 41)], 10))
    np.testing.assert_allclose(rows.values, embedded(frames.values)[[1, 2] + [3] * 10 + [4] * 11], atol=1e-5)


def test_only_frames_that_serve_a_tick_are_embedded_and_only_once(monkeypatch):
    network, counts = EXTRACTOR._network(), []
    embed = network.embed
    monkeypatch.setattr(network, "embed", lambda frames: counts.append(len(frames)) or embed(frames))
    frames, state = Series(np.array([0, 0.45, 0.46, 0.47]), pictures(4)), None
    for chunk, ticks in ((frames[:1], [0, 0.1]), (frames[:0], [0.2]), (frames[1:], [0.3, 0.4]), (frames[:0], [0.5])):
        rows, state = EXTRACTOR.extract(chunk, np.array(ticks), state)
        assert len(rows) == len(ticks)
    assert sum(counts) == 2


@pytest.mark.parametrize("step", [1, 2, 7, 40])
def test_full_size_frames_in_any_chunking_give_the_numbers_of_the_file(tmp_path, step):
    write_video(tmp_path / "clip.mp4", pictures(20, 240, 420), 15)
    stream, ticks = Stream("video", tmp_path / "clip.mp4", offset=0.13), tick_times(range(30), 10)
    offline, frames = rows_of(EXTRACTOR.read(stream, ticks), ticks), join(list(read_frames(stream)))
    live = rows_of((frames[start : start + step] for start in range(0, 20, step)), ticks)
    np.testing.assert_array_equal(live.times, ticks[2:24])
    np.testing.assert_array_equal(offline.times, live.times)
    np.testing.assert_allclose(live.values, offline.values, atol=1e-5)
    assert list(EXTRACTOR.read(stream, ticks[:1])) == []


def test_changing_the_future_or_reusing_a_buffer_changes_nothing():
    times, ticks = snap(np.arange(8) / 15), tick_times(range(3), 10)
    frames = pictures(8, 100, 100)[:, :96, :96].copy()
    changed = np.concatenate([frames[:4], 255 - frames[4:]])
    expected = rows_of([Series(times, frames)], ticks).values
    np.testing.assert_array_equal(rows_of([Series(times, changed)], ticks).values, expected)
    _, state = EXTRACTOR.extract(Series(times[:2], frames[:2]), ticks[:1], None)
    frames[:] = 0
    np.testing.assert_allclose(
        EXTRACTOR.extract(Series(times[:0], frames[:0]), ticks[1:2], state)[0].values[0], expected[1], atol=1e-5
    )


def test_scaling_keeps_the_whole_frame_and_does_not_alias():
    frame = np.zeros((720, 1280), np.uint8)
    frame[:, ::2] = 200
    frame[:, -40:] = 255
    scaled = scale_frame(frame, 224)
    assert scaled.shape == (224, 224, 3)
    assert (scaled[:, -6:] == 255).all()
    assert (scaled[:, :210] == 100).all()


def test_threads_share_one_network():
    frames = pictures(12)
    assert replace(EXTRACTOR, stream="other", rate=3)._network() is pickle.loads(pickle.dumps(EXTRACTOR))._network()
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(embedded, np.split(frames, 4)))
    np.testing.assert_allclose(np.concatenate(parts), embedded(frames), atol=1e-5)


def test_saved_weights_give_the_same_numbers(tiny, tmp_path):
    tiny.save_weights(tmp_path / "saved.safetensors")
    reloaded = replace(tiny, weights=str(tmp_path / "saved.safetensors"))
    np.testing.assert_array_equal(tiny_rows(reloaded), tiny_rows(tiny))


def test_a_replaced_weights_file_is_noticed_and_the_seeded_stream_is_left_alone(tiny):
    before = tiny_rows(tiny)
    torch.save(timm.create_model(TINY).state_dict(), tiny.weights)
    os.utime(tiny.weights, (1, 1))
    seed = torch.get_rng_state()
    assert not np.allclose(tiny_rows(tiny), before)
    assert torch.equal(torch.get_rng_state(), seed)


def test_weights_that_cannot_be_had_are_an_error(tiny, tmp_path, monkeypatch):
    def offline(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr(timm.models._builder, "load_state_dict_from_hf", offline)
    monkeypatch.setattr(torchvision.models._api, "load_state_dict_from_url", offline)
    torch.save(nn.Linear(1, 1), tmp_path / "object.pth")
    (tmp_path / "text.safetensors").write_text("not weights")
    for settings, message in [
        ({"weights": None}, "could not be downloaded.*backbone.weights"),
        ({"weights": None, "name": "googlenet"}, "could not be downloaded"),
        ({"weights": str(tmp_path / "absent.pth")}, "absent.pth does not exist"),
        ({"weights": str(tmp_path / "object.pth")}, "cannot be read as weights"),
        ({"weights": str(tmp_path / "text.safetensors")}, "cannot be read as weights"),
        ({"name": "resnet18"}, "does not hold the weights of resnet18"),
        ({"name": "test_vit"}, "does not hold the weights of test_vit"),
        ({"name": "resnet18.a1_in1"}, "Did you mean 'resnet18.a1_in1k'"),
        ({"name": "mobilenet"}, "no backbone called 'mobilenet'"),
    ]:
        with pytest.raises(InputError, match=message):
            replace(tiny, **settings).prepare()


@pytest.mark.parametrize("setting", [{"rate": 0}, {"rate": 1e9}, {"size": 1}, {"precision": "fp32"}, {"hold": -1}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=f"backbone.{next(iter(setting))}"):
        FrameEmbeddings("video", **setting)


@pytest.mark.parametrize("frames", [pictures(1) / 255, pictures(1)[0], pictures(1).transpose(0, 3, 1, 2)])
def test_frames_of_another_layout_are_refused(frames):
    with pytest.raises(InputError, match="must be uint8"):
        frame_embeddings(frames)


@pytest.mark.parametrize("preset", PRESETS, ids=lambda path: path.stem)
def test_a_preset_states_every_setting(preset):
    settings = OmegaConf.to_container(OmegaConf.load(preset))
    assert asdict(FrameEmbeddings("video", **settings)) == {"stream": "video", **settings}
    assert settings["name"] in ["googlenet", *timm.list_pretrained()]


def test_googlenet_gives_pool5(tmp_path):
    original = torchvision.models.googlenet(init_weights=False, transform_input=True).eval()
    torch.save(original.state_dict(), tmp_path / "googlenet.pth")
    backbone, pooled = Backbone("googlenet", None, tmp_path / "googlenet.pth"), []
    assert (backbone.size, backbone.width) == (224, 1024)
    original.avgpool.register_forward_hook(lambda _, __, output: pooled.append(output.flatten(1)))
    frame = torch.from_numpy(pictures(1))
    original(
        torchvision.transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))(frame.permute(0, 3, 1, 2) / 255)
    )
    torch.testing.assert_close(backbone(frame), pooled[0], atol=1e-7, rtol=1e-4)


def test_vgg_stops_at_fc6(monkeypatch):
    with torch.device("meta"):
        shapes_only = timm.create_model("vgg16", num_classes=0)
        fc6, fc7, ran = shapes_only.pre_logits.fc1, shapes_only.pre_logits.fc2, []
        for layer in (fc6, fc7):
            layer.register_forward_hook(lambda layer, *_: ran.append(layer))
        monkeypatch.setattr(timm, "create_model", lambda *_, **__: shapes_only)
        assert Backbone("vgg16.tv_in1k", None, None).width == 4096
    assert ran == [fc6]


def test_pytorch_gives_the_same_numbers_where_openvino_is_absent(tiny, monkeypatch):
    expected = tiny_rows(tiny)
    inference._build.cache_clear()
    monkeypatch.setattr(inference, "find_spec", lambda _: None)
    assert isinstance(tiny._network(), inference._TorchNetwork)
    np.testing.assert_allclose(tiny_rows(tiny), expected, atol=1e-5)


@needs_openvino
@pytest.mark.parametrize("damage", [lambda content: content[:100], lambda content: bytes(reversed(content))])
def test_a_damaged_conversion_is_rebuilt(tiny, damage):
    expected = tiny_rows(tiny)
    stored = inference._conversion_folder(TINY, 64, Path(tiny.weights)) / "network.bin"
    whole = stored.read_bytes()
    inference._build.cache_clear()
    stored.write_bytes(damage(whole))
    np.testing.assert_array_equal(tiny_rows(tiny), expected)
    assert stored.read_bytes() == whole


@needs_openvino
def test_lower_precision_is_used_only_where_it_agrees(tiny, monkeypatch):
    from anticipation.features import openvino_network

    embed, error = openvino_network.OpenVinoNetwork.embed, 0

    def rounded(self, frames):
        if self._precision == "f32":
            return embed(self, frames)
        exact = embed(openvino_network.OpenVinoNetwork(self._model, "f32"), frames)
        return exact * np.random.default_rng(0).normal(1, error, exact.shape)

    monkeypatch.setattr(type(openvino_network._core), "get_property", lambda *_: ["BF16"])
    monkeypatch.setattr(openvino_network.OpenVinoNetwork, "embed", rounded)
    for precision, error, chosen in [("auto", 0.004, "bf16"), ("auto", 0.2, "f32"), ("float32", 0.004, "f32")]:
        inference._build.cache_clear()
        assert replace(tiny, precision=precision)._network()._precision == chosen, error


def test_the_test_pictures_show_that_mobilenet_does_not_bear_plain_rounding():
    # Rounding each convolution's operands stands in for the hardware.
    backbone = Backbone(DEFAULT_BACKBONE, None, None)
    network = inference._TorchNetwork(backbone, "cpu", half=False)
    expected = network.embed(inference._test_pictures(network.size))
    assert inference._agrees(network, expected)
    for layer in backbone.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.copy_(layer.weight.bfloat16())
            layer.register_forward_pre_hook(lambda _, given: given[0].bfloat16().float())
    assert not inference._agrees(network, expected)


@needs_openvino
def test_winograd_convolutions_equal_direct_ones_on_sides_that_tiles_do_not_divide():
    from anticipation.features.openvino_network import ov
    from anticipation.features.winograd import rewrite_convolutions

    torch.manual_seed(0)
    pixels, weights, ops = torch.randn(1, 64, 14, 17), torch.randn(72, 64, 3, 3) / 24, ov.opset13
    given = ops.parameter(list(pixels.shape), np.float32)
    model = ov.Model([ops.convolution(given, weights.numpy(), [1, 1], [1, 1], [1, 1], [1, 1])], [given])
    rewrite_convolutions(model, ops)
    assert "Convolution" not in {node.get_type_name() for node in model.get_ops()}
    actual = ov.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(pixels.numpy())[0]
    np.testing.assert_allclose(actual, nn.functional.conv2d(pixels, weights, padding=1), atol=1e-4)


FRESH_PROCESS = """
import sys
from pathlib import Path

import platformdirs

def refuse_network(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        print("network:", event)
        raise OSError(event)

sys.addaudithook(refuse_network)
platformdirs.user_cache_path = lambda _: Path(sys.argv[1])
from anticipation.features import frames, inference
inference.cuda_device = lambda: None
network = frames.FrameEmbeddings("video", sys.argv[2], weights=sys.argv[3], size=64, precision="float32")._network()
print("threads:", network._requests[False][0].get_compiled_model().get_property("INFERENCE_NUM_THREADS"))
print("imported:", sorted({"torch", "timm", "openvino_telemetry"} & {name.split(".")[0] for name in sys.modules}))
"""


@needs_openvino
def test_openvino_sends_and_leaves_nothing_and_a_later_process_needs_no_pytorch(tiny, cache, tmp_path):
    tiny.prepare()
    assert "openvino.frontend.pytorch.ts_decoder" in sys.modules
    assert "openvino_telemetry" not in sys.modules
    home = tmp_path / "home"
    home.mkdir()
    # Telemetry turns itself off under CI, which would make this test pass for nothing.
    environment = {key: value for key, value in os.environ.items() if key in ("PATH", "SYSTEMROOT", "USERNAME")}
    environment |= dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(home)) | {"OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", FRESH_PROCESS, str(cache), TINY, tiny.weights]
    output = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    assert output.splitlines() == ["threads: 1", "imported: []"]
    assert list(home.iterdir()) == []


def test_a_download_tells_the_hub_nothing_about_this_program(tiny, monkeypatch):
    from huggingface_hub import constants, utils

    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    inference.load_backbone(tiny.name, tiny.size, Path(tiny.weights))
    assert "torch" not in utils.build_hf_headers()["user-agent"]


@needs_openvino
def test_the_default_agrees_with_float32_and_gives_a_frame_the_same_row_alone_as_among_others(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    frames = inference._test_pictures(224).repeat(3, axis=0)
    together, exact = frame_embeddings(frames), frame_embeddings(frames, precision="float32")
    alone = np.concatenate([frame_embeddings(frame[None]) for frame in frames])
    np.testing.assert_allclose(alone, together, atol=1e-5)
    assert torch.cosine_similarity(torch.from_numpy(together), torch.from_numpy(exact)).min() > inference.AGREEMENT


def test_rounding_gives_bfloat16_numbers_with_the_same_sum():
    kernels = np.random.default_rng(0).normal(size=(200, 9)).astype(np.float32)
    rounded, plainly = keeping_sums(kernels), torch.from_numpy(kernels).bfloat16().float().numpy()
    np.testing.assert_array_equal(torch.from_numpy(rounded).bfloat16().float(), rounded)
    np.testing.assert_allclose(rounded, kernels, atol=0.02)
    assert np.abs((rounded - kernels).sum(axis=1)).mean() < 0.1 * np.abs((plainly - kernels).sum(axis=1)).mean()


@needs_openvino
def test_mobilenet_bears_carefully_rounded_weights():
    from anticipation.features.openvino_network import Conversion, OpenVinoNetwork, ov

    FrameEmbeddings("video").prepare()
    stored = Conversion.load(inference._conversion_folder(DEFAULT_BACKBONE, None, None))
    round_convolutions(stored.model, ov.opset13)
    first = next(node for node in stored.model.get_ordered_ops() if node.get_type_name() == "GroupConvolution")
    weights = torch.tensor(first.input_value(1).get_node().get_data())
    assert torch.equal(weights.bfloat16().float(), weights)
    assert inference._agrees(OpenVinoNetwork(stored.model, "f32"), stored.expected)


@needs_openvino
def test_int8_is_near_float32_and_the_same_alone_among_others_and_made_anew(cache):
    settings = {"name": "resnet18.a1_in1k", "size": 64, "precision": "int8"}
    if FrameEmbeddings("video", **settings)._network()._precision != "int8":
        assert not torch.cpu._is_vnni_supported()
        pytest.skip("8-bit sums overflow on this processor")
    frames = dead_leaves(PICTURES + 6, 64)[PICTURES:]
    rows, exact = frame_embeddings(frames, **settings), frame_embeddings(frames, **settings | {"precision": "float32"})
    assert 0.95 < torch.cosine_similarity(torch.from_numpy(rows), torch.from_numpy(exact)).mean() < 0.99999
    inference._build.cache_clear()
    shutil.rmtree(next(cache.glob("networks/*.int8")))
    np.testing.assert_array_equal(np.concatenate([frame_embeddings(frame[None], **settings) for frame in frames]), rows)


@needs_openvino
def test_int8_gives_way_with_a_notice_where_it_does_not_suit(tmp_path, monkeypatch):
    notices = []
    monkeypatch.setattr(inference.log, "warning", lambda message, *_: notices.append(message))
    torch.save(timm.create_model("test_vit").state_dict(), tmp_path / "transformer.pth")
    extractor = FrameEmbeddings("video", "test_vit", weights=str(tmp_path / "transformer.pth"), precision="int8")
    np.testing.assert_array_equal(tiny_rows(extractor), tiny_rows(replace(extractor, precision="auto")))
    assert len(notices) == 1 and "int8 does not suit" in notices[0]
