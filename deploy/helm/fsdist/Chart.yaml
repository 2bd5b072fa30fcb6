apiVersion: v2
name: fsdist
description: A dask scheduler, workers and a driver job for fsdist
type: application
version: 0.2.0
appVersion: 0.2.0
# For the job's podFailurePolicy.
kubeVersion: ">=1.26.0-0"
