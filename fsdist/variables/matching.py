"""The results of an audit."""

from fsdist.variables.variable import Variable

VARIABLES = [
    Variable(
        "finding",
        "Finding",
        "none, copy, mislabelled, two_names (one finger under two) or unmatched (like no other "
        "scan)",
        kind="text",
    ),
    Variable("finding_with", "Shown by", "The scan that shows the finding", kind="text"),
    Variable("finding_score", "Score", "The matcher's score with that scan; higher is more alike"),
    Variable(
        "finger_group",
        "Finger group",
        "The same for all scans that show one finger, whatever their names say",
        kind="text",
    ),
    Variable("copy_group", "Copy group", "The same for a picture and all its copies", kind="text"),
]
