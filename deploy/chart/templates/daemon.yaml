{{- if and (gt (int .Values.replicas) 1) (not (and .Values.databaseSecret .Values.signingKeySecret .Values.policy)) }}
{{- fail "Replicas must share a database, a key and a policy. Set `databaseSecret`, `signingKeySecret` and `policy`." }}
{{- end }}
{{- $terraform := regexFindAll `(?im)^[^#\n]*\badapter\s*=\s*["']\s*terraform` .Values.config -1 }}
{{- $shared := regexFindAll `(?im)^[^#\n]*\bwork\s*=\s*["']/shared/` .Values.config -1 }}
{{- if and (gt (int .Values.replicas) 1) $terraform (or (not .Values.sharedClaim) (lt (len $shared) (len $terraform))) }}
{{- fail "Replicas must share Terraform's saved plans. Set `sharedClaim`, and give each Terraform account work = \"/shared/work\"." }}
{{- end }}
{{- $image := required "Set `image` to the one that you built from deploy/Containerfile." .Values.image }}
# Each replica keeps its home folder, which holds the signing key and the pinned tools of MCP servers.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  labels: {{ include "foreshow.labels" . }}
spec:
  serviceName: {{ .Release.Name }}
  replicas: {{ .Values.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{ include "foreshow.labels" . }}
  template:
    metadata:
      labels: {{ include "foreshow.labels" . }}
    spec:
      serviceAccountName: {{ .Values.serviceAccountName | quote }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 100  # running plans get 90 s to finish
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: foreshow
          image: {{ $image | quote }}
          args:
            - sh
            - -ec
            - |
              install -d -m 700 "$FORESHOW_HOME"
              ln -sf /etc/foreshow/foreshow.toml "$FORESHOW_HOME/foreshow.toml"
              {{- if .Values.signingKeySecret }}
              test -e "$FORESHOW_HOME/signing-key.pem" || install -m 600 /run/key/signing-key.pem "$FORESHOW_HOME"
              # After a rotation, the Secret has another key. The daemon takes it only if the database names it.
              cmp -s /run/key/signing-key.pem "$FORESHOW_HOME/signing-key.pem" \
                || install -m 600 /run/key/signing-key.pem "$FORESHOW_HOME/signing-key.next.pem"
              {{- end }}
              exec foreshow serve
          env:
            - { name: FORESHOW_HOME, value: /var/lib/foreshow/home }
            {{- with .Values.databaseSecret }}
            - name: FORESHOW_DATABASE
              valueFrom:
                secretKeyRef: { name: {{ quote . }}, key: url }
            {{- end }}
          {{- with .Values.envSecret }}
          envFrom:
            - secretRef: { name: {{ quote . }} }
          {{- end }}
          ports:
            - { name: http, containerPort: 8080 }
          # The first start of a release migrates the database, so it gets ten minutes.
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 3, failureThreshold: 200 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5, periodSeconds: 5 }
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: home, mountPath: /var/lib/foreshow }
            - { name: config, mountPath: /etc/foreshow, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            {{- if .Values.sharedClaim }}
            - { name: shared, mountPath: /shared }
            {{- end }}
            {{- if .Values.signingKeySecret }}
            - { name: key, mountPath: /run/key, readOnly: true }
            {{- end }}
      volumes:
        - { name: config, configMap: { name: {{ .Release.Name }} } }
        - { name: tmp, emptyDir: {} }
        {{- with .Values.sharedClaim }}
        - { name: shared, persistentVolumeClaim: { claimName: {{ quote . }} } }
        {{- end }}
        {{- with .Values.signingKeySecret }}
        - { name: key, secret: { secretName: {{ quote . }}, defaultMode: 0440 } }
        {{- end }}
  volumeClaimTemplates:
    - metadata: { name: home }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ .Values.storage.size }} }
