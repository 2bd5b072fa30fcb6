"""Small prints whose spoofs have a coarser grain, and a small ResNet with random weights."""

import numpy as np
import safetensors.numpy
from PIL import Image
from scipy.ndimage import gaussian_filter


def grainy_print(rng, live, side=80):
    y, x = np.indices((side, side))
    angle = rng.uniform(0, np.pi)
    waves = 60 * np.sin(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / rng.uniform(8, 10))
    grain = gaussian_filter(rng.normal(size=(side, side)), 0.6 if live else 1.5)
    return (128 + waves + 15 * grain / grain.std()).clip(0, 255).astype(np.uint8)


def dimmed(image):
    """The same print from a sensor with half the gain."""
    return image // 2


def blurred_noise(rng, blur, side=200):
    noise = gaussian_filter(rng.normal(size=(side, side)), blur)
    return (128 + 45 * noise / noise.std()).clip(0, 255).astype(np.uint8)


def save(folder, name, image):
    path = folder / f"{name}.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path)


def write_database(folder, seed=0, grey=np.asarray):
    """Write 24 prints to train on and 8 to test on, named subject_frame."""
    rng = np.random.default_rng(seed)
    for subject in range(8):
        split = "Training" if subject < 6 else "Testing"
        for kind in ("Live", "Spoof/Latex"):
            for frame in range(2):
                save(
                    folder,
                    f"{split}/{kind}/{subject}_{frame}",
                    grey(grainy_print(rng, kind == "Live")),
                )


def write_resnet(folder, depth=2):
    """Write weights under timm's names, with `depth` convolutions a block. Return them."""
    rng = np.random.default_rng(0)
    tensors = {}

    def add(layer, norm, inputs, outputs, side):
        scale = np.sqrt(2 / inputs) / side
        tensors[f"{layer}.weight"] = rng.normal(0, scale, (outputs, inputs, side, side))
        for name in ("weight", "running_var"):
            tensors[f"{norm}.{name}"] = rng.uniform(0.5, 1.5, outputs)
        for name in ("bias", "running_mean"):
            tensors[f"{norm}.{name}"] = rng.normal(0, 0.1, outputs)

    add("conv1", "bn1", 3, 4, 7)
    for stage in (1, 2, 3):
        block, inputs, outputs = f"layer{stage}.0", max(4, 4 * stage - 4), 4 * stage
        if stage > 1:
            add(f"{block}.downsample.0", f"{block}.downsample.1", inputs, outputs, 1)
        for number, side in enumerate((3, 3) if depth == 2 else (1, 3, 1), 1):
            add(f"{block}.conv{number}", f"{block}.bn{number}", inputs, outputs, side)
            inputs = outputs
    tensors = {name: array.astype(np.float32) for name, array in tensors.items()}
    folder.mkdir(exist_ok=True)
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    return tensors
