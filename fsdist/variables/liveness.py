"""The results of spoof detection."""

from fsdist.variables.variable import Variable

VARIABLES: list[Variable] = [
    Variable(
        "liveness", "Liveness", "From 0 (surely a spoof) to 100 (surely live); above 50 is live"
    ),
    Variable("prediction", "Prediction", "live or spoof", kind="text"),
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
]
