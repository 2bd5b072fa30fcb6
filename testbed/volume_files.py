"""Volumes saved in the formats whose libraries need more than one call for it."""

import imagecodecs
import nibabel
import numpy as np
import pydicom
import zarr
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

ENCODERS = {
    uid.JPEGLosslessSV1: lambda frame: imagecodecs.jpeg8_encode(
        frame, lossless=True, predictor=1, bitspersample=8 * frame.itemsize
    ),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda frame: imagecodecs.jpeg2k_encode(frame, codecformat="j2k"),
}


def dataset(**elements):
    made = Dataset()
    made.update(elements)
    return made


def save_dicom(path, frames, photometric="MONOCHROME2", syntax=None, fragments=1, **elements):
    frames = np.ascontiguousarray(frames)
    made = dataset(SOPClassUID=uid.OphthalmicTomographyImageStorage)
    made.set_pixel_data(frames, photometric, frames.itemsize * 8)
    if syntax == uid.RLELossless:
        made.compress(syntax)
    elif syntax in ENCODERS:
        encoded = [bytes(ENCODERS[syntax](frame)) for frame in frames]
        made.PixelData = encapsulate(encoded, fragments, has_bot=False)
    made.file_meta.TransferSyntaxUID = syntax or uid.ExplicitVRLittleEndian
    made.update(elements)
    pydicom.dcmwrite(path, made, enforce_file_format=True)


def save_dicom_series(folder, frames, name="IM{:04}", series="1.2.3", describe=None):
    """The names are shuffled, so that only the headers tell the order."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, y in enumerate(np.random.default_rng(0).permutation(len(frames)).tolist()):
        elements = describe(y) if describe else {"InstanceNumber": y + 1}
        save_dicom(folder / name.format(number), frames[y], SeriesInstanceUID=series, **elements)


def save_nifti(path, array, sizes_mm=(1, 1, 1), image=nibabel.Nifti1Image):
    nibabel.save(image(array, np.diag([*sizes_mm, 1])), path)


def save_ome_zarr(path, array, axes="zyx", sizes_um=None, version="0.5"):
    """With a coarser level, as viewers want one."""
    sizes = sizes_um or [1] * array.ndim
    levels = [
        {"path": str(n), "coordinateTransformations": [{"type": "scale", "scale": scale}]}
        for n, scale in enumerate([sizes, [2 * size for size in sizes]])
    ]
    image = {"axes": [{"name": name, "unit": "micrometer"} for name in axes], "datasets": levels}
    described = {"multiscales": [image]}
    is_new = version == "0.5"
    attributes = {"ome": {"version": version, **described}} if is_new else described
    group = zarr.create_group(path, zarr_format=3 if is_new else 2, attributes=attributes)
    names = {"dimension_names": list(axes)} if is_new else {}
    group.create_array("0", data=np.ascontiguousarray(array), **names)
    group.create_array("1", data=array[..., ::2, ::2].copy(), **names)
