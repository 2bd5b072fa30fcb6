"""What the table says of every scan, and the metadata that has a meaning to fsdist."""

from fsdist.variables.variable import Variable

VARIABLES = [
    Variable("scan", "Scan", "The input's path below the source, without its suffix", kind="text"),
    Variable(
        "status",
        "Status",
        "failed if any step failed, pending if it awaits its verdict or any result, else ok",
        kind="text",
    ),
    Variable("reason", "Reason", "Which step failed, and why", kind="text"),
    Variable(
        "shape", "Shape", "Voxels along y, x and z, or a print's rows and columns", kind="text"
    ),
    Variable("source_file", "Source", "The file or folder that it was ingested from", kind="text"),
]

METADATA = [
    Variable("sensor", "Sensor", "The sensor that took the scan", kind="text"),
    Variable("subject", "Subject", "The person whose finger this is", kind="text"),
    Variable("finger", "Finger", "Which finger this is", kind="text"),
    Variable(
        "touch", "Touch", "One placing of a finger, which may give several frames", kind="text"
    ),
    Variable("frame", "Frame", "The image's place within its touch"),
    Variable("pressure", "Pressure", "How hard the finger was pressed", kind="text"),
    Variable("ppi", "Resolution", "The resolution of the print", "pixel/inch"),
    Variable("label", "Label", "What the scan truly shows: live or spoof", kind="text"),
    Variable("material", "Material", "What a spoof is made of", kind="text"),
    Variable("split", "Split", "train or test", kind="text"),
]
