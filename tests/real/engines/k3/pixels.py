"""Images as K3's vision tower takes them: square patches, each channel scaled to between -1 and 1."""

import numpy as np

PATCH_SIZE = 14


def cut_into_patches(image, padded_height, padded_width):
    """From rows of RGB pixels to an array indexed by patch, channel, row and column."""
    height, width, _ = image.shape
    padded = np.pad(image, ((0, padded_height - height), (0, padded_width - width), (0, 0)))
    grid = padded.reshape(-1, PATCH_SIZE, padded_width // PATCH_SIZE, PATCH_SIZE, 3)
    return grid.transpose(0, 2, 4, 1, 3).reshape(-1, 3, PATCH_SIZE, PATCH_SIZE)


def colour(patches):
    """The mean RGB of a tensor's first patch, which has no padding. vLLM may leave the scaling to the GPU."""
    mean = patches[0].float().mean(dim=(1, 2))
    if patches.is_floating_point():
        mean = (mean + 1) * 127.5
    return tuple(mean.round().int().tolist())
