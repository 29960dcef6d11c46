apiVersion: v1
kind: Service
metadata:
  name: guard
spec:
  selector:
    app.kubernetes.io/name: guard
  ports:
    - {name: proxy, port: 8080, targetPort: proxy}
---
# Apart, so that an Ingress or a load balancer on the Service above never opens the log.
# Headless, so that Prometheus finds each replica.
apiVersion: v1
kind: Service
metadata:
  name: guard-admin
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: guard
  ports:
    - {name: admin, port: 8081, targetPort: admin}
