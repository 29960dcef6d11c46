# Only the monitoring namespace reaches the admin port. Probes and port-forward are not affected.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: guard
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: guard
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: proxy
    - ports:
        - port: admin
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
