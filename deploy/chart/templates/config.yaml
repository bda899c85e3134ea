apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels: {{ include "foreshow.labels" . }}
data:
  foreshow.toml: |
    public_url = "https://{{ required "Set `host` to the name that people open." .Values.host }}"
    listen = "0.0.0.0:8080"
    tls_by_proxy = true
    {{- if .Values.databaseSecret }}
    database = { env = "FORESHOW_DATABASE" }
    {{- end }}
    {{- if .Values.policy }}
    policy = "/etc/foreshow/policy.toml"
    {{- end }}
    {{- .Values.config | nindent 4 }}
  {{- with .Values.policy }}
  policy.toml: {{ toJson . }}
  {{- end }}
