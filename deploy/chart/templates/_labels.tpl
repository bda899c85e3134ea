{{- define "foreshow.labels" -}}
{app.kubernetes.io/name: foreshow, app.kubernetes.io/instance: {{ .Release.Name | quote }}}
{{- end -}}
