import pytest
import torch
from pytorch.torch_networks import build_network, random_batch
from pytorch.torch_training import Trainer, cross_entropy
from pytorch.workloads import TRAINING_WORKLOADS

PARAMETERS = {
    "cnn": 62_006,
    "resnet50": 23_520_842,
    "resnet50-imagenet": 25_557_032,
    "mobilenet-v2": 3_504_872,
    "efficientnet-b0": 5_288_548,
    "convnext-tiny": 28_589_128,
    "unet": 7_763_272,
}
TORCHVISION = {
    "resnet50-imagenet": ("resnet50", {}),
    "mobilenet-v2": ("mobilenet_v2", {"dropout": 0}),
    "efficientnet-b0": ("efficientnet_b0", {"dropout": 0, "stochastic_depth_prob": 0}),
    "convnext-tiny": ("convnext_tiny", {"stochastic_depth_prob": 0}),
}


@pytest.mark.parametrize("workload", TRAINING_WORKLOADS)
def test_networks_have_their_published_sizes(workload):
    network = build_network(workload, "meta")
    assert sum(parameter.numel() for parameter in network.parameters()) == PARAMETERS[workload]


@pytest.mark.parametrize("workload", TORCHVISION)
def test_a_network_is_torchvisions(workload, assert_same_start):
    models = pytest.importorskip("torchvision.models")
    torch.manual_seed(1)
    name, options = TORCHVISION[workload]
    ours, theirs = build_network(workload, "cpu"), models.get_model(name, **options)

    start = theirs.state_dict()
    last_scales = {"resnet50-imagenet": 16, "mobilenet-v2": 10, "efficientnet-b0": 9, "convnext-tiny": 18}
    lowered = {name: values for name, values in ours.state_dict().items() if (values == 0.1).all()}
    assert len(lowered) == last_scales[workload]
    assert_same_start(ours.state_dict(), {**start, **lowered})

    # As they start, biases are zero and no ReLU6 clips, which would hide a difference in either.
    for parameter in ours.parameters():
        if parameter.dim() == 1:
            parameter.data.uniform_(-3, 3)
    theirs.load_state_dict(ours.state_dict())
    pixels = torch.randn(2, 3, 64, 64)
    with torch.no_grad():
        torch.testing.assert_close(ours(pixels), theirs(pixels))
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_unets_loss_is_the_mean_over_its_pixels():
    network = build_network("unet", "cpu")
    pixels, labels = (values[..., :16, :32] for values in random_batch("unet", 2, "cpu"))
    expected = -network(pixels).log_softmax(1).gather(1, labels[:, None]).mean()
    assert Trainer(network, "fp32", 0.1).step(pixels, labels).item() == pytest.approx(expected.item())


def test_one_logit_has_the_loss_of_two_whose_first_is_zero():
    logit, labels = torch.linspace(-2, 3, 6).view(2, 1, 3), torch.tensor([[0, 1, 1], [1, 0, 0]])
    both = torch.cat([torch.zeros_like(logit), logit], 1)
    assert cross_entropy(logit, labels).item() == pytest.approx(cross_entropy(both, labels).item())
