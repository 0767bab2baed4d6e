import pytest
import torch
from torch.nn import functional

from anticipation.models.encoders import ConvEncoder, DenseEncoder
from anticipation.models.losses import contrastive_loss, squared_distances


def as_in_the_paper(encoder, clips):
    signal = clips[:, None]
    for layer in encoder.layers:
        signal = functional.max_pool1d(layer(signal).relu(), 2, ceil_mode=True)
    return signal.flatten(1) * encoder.gain


def parameter_count(encoder):
    return sum(parameter.numel() for parameter in encoder.parameters())


def test_the_networks_have_the_papers_sizes():
    assert ConvEncoder()(torch.randn(2, 7434)).shape == (2, 1860)
    assert parameter_count(ConvEncoder()) == 6_722
    with torch.device("meta"):
        assert DenseEncoder(7434)(torch.empty(2, 7434)).shape == (2, 3000)
        assert parameter_count(DenseEncoder(7434)) == 41_743_000


@pytest.mark.parametrize("features", [1, 2, 7, 14, 252, 513, 1026, 7434])
def test_the_fused_cnn_has_the_values_and_gradients_of_plain_torch(features):
    torch.manual_seed(features)
    encoder, clips = ConvEncoder(), torch.randn(5, features)
    encoder.adapt(clips)
    fused, plain = encoder(clips), as_in_the_paper(encoder, clips)
    torch.testing.assert_close(fused, plain, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(encoder(clips.clone().requires_grad_()), plain)
    slopes = torch.randn_like(plain)
    parameters = list(encoder.parameters())
    actual, expected = (torch.autograd.grad(output, parameters, slopes) for output in (fused, plain))
    for ours, theirs in zip(actual, expected, strict=True):
        assert (ours - theirs).norm() <= 2e-3 * theirs.norm()
    with torch.no_grad():
        assert torch.equal(encoder(clips), fused)


def test_no_seed_starts_with_a_dead_filter():
    clips = torch.randn(8, 14, generator=torch.Generator().manual_seed(0))
    dead_before = 0
    for seed in range(150):
        torch.manual_seed(seed)
        encoder = ConvEncoder()
        dead_before += not encoder(clips).any()
        encoder.adapt(clips)
        assert (encoder(clips).reshape(8, 2, -1).amax(dim=(0, 2)) > 0).all()
    assert dead_before > 0


def test_the_loss_is_the_contrastive_loss():
    squared, same = torch.tensor([0.25, 0.25, 4.0]), torch.tensor([True, False, False])
    assert contrastive_loss(squared, same).tolist() == pytest.approx([0.25, 0.25, 0])
    assert contrastive_loss(squared, same, form="roots").tolist() == pytest.approx([0.5**0.5, 0.5**0.5, 0], abs=1e-6)


@pytest.mark.parametrize("form", ["squared", "roots"])
def test_identical_clips_have_a_finite_gradient(form):
    clips = torch.ones(2, 3, requires_grad=True)
    contrastive_loss(squared_distances(clips, clips), torch.eye(2, dtype=torch.bool), form=form).sum().backward()
    assert clips.grad.isfinite().all()
