# docs/operating.md has the steps. Apply with: kubectl apply -k config/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - settings.yaml
  - deployment.yaml
  - services.yaml
  - network-policy.yaml
  - disruption-budget.yaml
images:
  # Where you pushed the image.
  - name: rag-guard
    newName: registry.example.com/rag-guard
    newTag: 0.2.0
