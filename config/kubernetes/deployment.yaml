apiVersion: apps/v1
kind: Deployment
metadata:
  name: guard
  labels: &labels
    app.kubernetes.io/name: guard
spec:
  replicas: 2
  selector:
    matchLabels: *labels
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: *labels
    spec:
      # The preStop pause, and the guard's own 60 s to finish requests and write the log.
      terminationGracePeriodSeconds: 75
      # A Service named guard would add variables such as GUARD_PORT, which are not settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *labels
      containers:
        - name: guard
          image: rag-guard
          args: [serve, --config, /etc/guard/guard.yaml]
          ports:
            - {name: proxy, containerPort: 8080}
            - {name: admin, containerPort: 8081}
          env:
            - name: GUARD_STORE__URL
              valueFrom:
                secretKeyRef: {name: guard, key: store-url}
            - name: GUARD_ADMIN__TOKEN
              valueFrom:
                secretKeyRef: {name: guard, key: admin-token}
            - name: GUARD_JUDGE__API_KEY
              valueFrom:
                secretKeyRef: {name: guard, key: judge-api-key, optional: true}
            - name: GUARD_GATE__API_KEY
              valueFrom:
                secretKeyRef: {name: guard, key: gate-api-key, optional: true}
          # For one worker with both default models. A CPU limit would only add throttling to every reply.
          resources:
            requests: {cpu: "1", memory: 1536Mi}
            limits: {memory: 2560Mi}
          startupProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              # Requests still arrive until every node has dropped this pod from the Service.
              exec:
                command: [sleep, "10"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # The whole folder: a file mounted by subPath never sees a change.
            - {name: settings, mountPath: /etc/guard, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          configMap: {name: guard}
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 128Mi}
