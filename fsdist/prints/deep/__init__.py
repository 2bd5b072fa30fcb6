"""A print as a pretrained ResNet sees it. Only running the network needs torch."""
