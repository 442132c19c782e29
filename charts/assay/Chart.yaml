apiVersion: v2
name: assay
description: A self-hosted GitHub assistant. The model advises, executed tests decide, a person merges.
type: application
version: 0.1.0
kubeVersion: ">=1.29.0-0"
