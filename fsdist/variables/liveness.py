"""The results of spoof detection."""

from fsdist.variables.variable import Variable

VARIABLES: list[Variable] = [
    Variable(
        "liveness", "Liveness", "From 0 (surely a spoof) to 100 (surely live); above 50 is live"
    ),
    Variable("prediction", "Prediction", "live or spoof", kind="text"),
    Variable(
        "model",
        "Model",
        "The model that judged or declined the scan: its file's name, @, and a digest",
        kind="text",
    ),
    Variable(
        "unfamiliar",
        "Unfamiliar",
        "Whether it is called a spoof only for being unlike the live prints of training",
        kind="boolean",
    ),
    Variable(
        "touch_liveness",
        "Touch liveness",
        "The liveness of the whole touch, from all its frames and the change between them",
    ),
    Variable("touch_prediction", "Touch prediction", "One decision for the touch", kind="text"),
    Variable(
        "trained_on",
        "Trained on",
        "Whether the model was trained on this very image, which evaluation then leaves out",
        kind="boolean",
    ),
    Variable(
        "model_materials",
        "Model's materials",
        "The materials of the spoofs that the model was trained on",
        kind="text",
    ),
]


def named_variables(suffix: str) -> list[Variable]:
    """Return the results of `detect --name NAME`, whose suffix is _NAME."""
    return [v._replace(name=v.name + suffix, label=f"{v.label} ({suffix[1:]})") for v in VARIABLES]
