import re

import numpy as np
import pytest

SMALL = "--workload cnn-infer --engine cpu --images 40 --batch 8 --epochs 1"


def test_a_run_says_what_was_in_int8_and_what_that_cost(program, tmp_path):
    (run,) = program.records(f"{SMALL} --precision int8 --dump", tmp_path / "int8")
    (plain,) = program.records(f"{SMALL} --dump", tmp_path / "fp32")
    found, exact = (np.load(tmp_path / name / "output.npy")[:8] for name in ("int8", "fp32"))
    error = np.linalg.norm(found - exact) / np.linalg.norm(exact - exact.mean(0))
    assert run["checked"] and run["output_error"] == pytest.approx(error, rel=1e-3) and 0.005 < error < 0.1
    assert run["int8_percent"] == pytest.approx(100 * 592_800 / 651_720)  # the two convolutions
    assert (run["parameters"], plain["int8_percent"]) == (plain["parameters"], None)
    assert program.stored("precision, int8_percent")[0] == ("int8", run["int8_percent"])

    weights, scales = (
        np.load(tmp_path / f"int8/before/conv2.{name}.npy") for name in ("weight", "weight_scale")
    )
    integers = weights.reshape(16, -1) / scales[:, None]
    assert np.allclose(integers, integers.round(), atol=1e-4) and np.allclose(np.abs(integers).max(1), 127)
    program.run(f"{SMALL} --precision int8")
    assert re.search("In int8 +90.9% of the multiply-adds", program.out)


def test_scales_come_from_the_first_32_images_of_the_input(program, tmp_path):
    def error(bright_image):
        images = np.random.default_rng(0).normal(size=(40, 3, 32, 32))
        images[bright_image] *= 30
        np.save(tmp_path / "images.npy", images)
        return program.records(f"{SMALL} --precision int8 --input", tmp_path / "images.npy")[0][
            "output_error"
        ]

    assert error(32) < 0.1 < 0.3 < error(31)
