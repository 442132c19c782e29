# assay.yaml is generated from charts/assay by `make generate`. It needs the Secret that `assay setup --format kubernetes` writes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [assay.yaml]
